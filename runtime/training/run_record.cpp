#include "runtime/training/run_record.h"

#include "runtime/versioned_json.h"

namespace graft::training {
namespace {

constexpr int formatVersion = 1;
constexpr const char* kind = "graft training run";

Json stored(const RunRecord::Model& model) {
  return {{"fingerprint", model.fingerprint},
          {"classifier", Json::parse(toJson(model.classifier))}};
}

RunRecord::Model parseModel(const Json& json) {
  return {json.at("fingerprint"), parseClassifier(json.at("classifier").dump())};
}

std::optional<std::string> findDifference(const RunRecord::Model& now,
                                          const RunRecord::Model& before, std::string_view role) {
  if (now.fingerprint != before.fingerprint)
    return fmt::format("the {} has changed: it is {}, and was {}", role, now.fingerprint,
                       before.fingerprint);
  if (now.classifier.labels != before.classifier.labels)
    return fmt::format("the {}'s labels have changed", role);
  if (now.classifier.preprocessing != before.classifier.preprocessing)
    return fmt::format("the {}'s preprocessing has changed", role);
  return std::nullopt;
}

} // namespace

std::string toJson(const RunRecord& record) {
  Json settings = Json::array();
  for (const Setting& setting : record.settings)
    settings.push_back({{"key", setting.key}, {"value", setting.value}});
  const Json json = {{"kind", kind},
                     {formatKey, formatVersion},
                     {"options", record.options},
                     {"settings", settings},
                     {"parts", record.parts},
                     {"data_fingerprint", record.dataFingerprint},
                     {"student", stored(record.student)},
                     {"teacher", record.teacher ? stored(*record.teacher) : Json()},
                     {"asked_recipe", toToml(record.asked)},
                     {"recipe", toToml(record.recipe)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

RunRecord parseRunRecord(std::string_view text) {
  return readVersionedJson(text, formatVersion, [](const Json& json) {
    const std::string recipe = json.at("recipe");
    RunRecord record{.options = json.at("options"),
                     .asked = parseRecipe(json.value("asked_recipe", recipe), "its recipe"),
                     .recipe = parseRecipe(recipe, "its recipe"),
                     .parts = json.at("parts"),
                     .dataFingerprint = json.at("data_fingerprint"),
                     .student = parseModel(json.at("student"))};
    if (record.parts < 1 || record.parts > record.recipe.batch)
      fail("it cuts a batch of {} into {} parts", record.recipe.batch, record.parts);
    for (const Json& setting : json.at("settings")) {
      const std::string key = setting.at("key");
      record.settings.push_back({fmt::format("--set {}=", key), key, setting.at("value")});
    }
    if (!json.at("teacher").is_null())
      record.teacher = parseModel(json.at("teacher"));
    return record;
  });
}

bool looksLikeRunRecord(std::string_view text) { return text.contains(kind); }

std::optional<std::string> findDifference(const RunRecord& now, const RunRecord& before) {
  if (const auto key = findDifference(now.asked, before.asked))
    return "the recipe has changed: " + *key;
  if (now.dataFingerprint != before.dataFingerprint)
    return "the data has changed: pictures were added, removed, edited or given other classes";
  if (now.teacher.has_value() != before.teacher.has_value())
    return now.teacher ? "it had no teacher" : "it had a teacher";
  if (now.parts != before.parts)
    return fmt::format("the number of ranks times --accumulate is {}, and was {}", now.parts,
                       before.parts);
  if (auto change = findDifference(now.student, before.student, "model"))
    return change;
  return now.teacher ? findDifference(*now.teacher, *before.teacher, "teacher") : std::nullopt;
}

} // namespace graft::training
