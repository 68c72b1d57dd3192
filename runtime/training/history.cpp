#include "runtime/training/history.h"

#include "runtime/training/score_json.h"

#include <algorithm>
#include <cmath>

namespace graft::training {
namespace {

constexpr int formatVersion = 1;

Json stored(const Epoch& epoch) {
  return {{"steps", epoch.steps},
          {"loss_sums", epoch.training.losses},
          {"pictures", epoch.training.pictures},
          {"correct", epoch.training.correct},
          {"learning_rate", epoch.learningRate},
          {"seconds", epoch.seconds},
          {"validation_pictures", epoch.validation.pictures},
          {"validation_correct", epoch.validation.correct},
          {"validation_loss", epoch.validationLoss},
          {"validation_macro_f1", epoch.validationF1}};
}

/// NaN is written as null, and the first runs of this format have no F1.
double numberOrNan(const Json& json, const char* key) {
  const Json value = json.value(key, Json());
  return value.is_null() ? NAN : value.get<double>();
}

Epoch parseEpoch(const Json& json) {
  return {.steps = json.at("steps"),
          .training = {json.at("loss_sums"), json.at("pictures"), json.at("correct")},
          .learningRate = json.at("learning_rate"),
          .seconds = json.at("seconds"),
          .validation = {json.at("validation_pictures"), json.at("validation_correct")},
          .validationLoss = numberOrNan(json, "validation_loss"),
          .validationF1 = numberOrNan(json, "validation_macro_f1")};
}

Json metricsOf(const Epoch& epoch, size_t number) {
  const Tally& training = epoch.training;
  Json json = {{"epoch", number}};
  for (size_t i = 0; i < Tally::lossNames.size(); ++i)
    json[Tally::lossNames[i]] = training.losses[i] / training.pictures;
  json.update({{"accuracy", training.accuracy()},
               {"validation_loss", epoch.validationLoss},
               {"validation_accuracy", epoch.validation.accuracy()},
               {"validation_macro_f1", epoch.validationF1},
               {"learning_rate", epoch.learningRate},
               {"steps", epoch.steps},
               {"pictures", std::lround(training.pictures)},
               {"seconds", epoch.seconds},
               {"pictures_per_second", training.pictures / epoch.seconds}});
  return json;
}

} // namespace

Tally& Tally::operator+=(const Tally& other) {
  for (size_t i = 0; i < losses.size(); ++i)
    losses[i] += other.losses[i];
  pictures += other.pictures;
  correct += other.correct;
  return *this;
}

size_t History::best() const {
  const auto merit = [&](const Epoch& epoch) {
    if (epoch.validation.pictures == 0)
      return 0.0;
    return criterion == Criterion::MacroF1 ? epoch.validationF1 : epoch.validation.accuracy();
  };
  size_t best = std::min(firstCandidate, finished.size() - 1);
  for (size_t i = best; i < finished.size(); ++i)
    if (merit(finished[i]) >= merit(finished[best]))
      best = i;
  return best;
}

std::string toJson(const History& history) {
  Json json = {{formatKey, formatVersion}, {"finished", Json::array()}};
  for (const Epoch& epoch : history.finished)
    json["finished"].push_back(stored(epoch));
  json["current"] = stored(history.current);
  return json.dump();
}

History parseHistory(std::string_view text) {
  return readVersionedJson(text, formatVersion, [](const Json& json) {
    History history{.current = parseEpoch(json.at("current"))};
    for (const Json& epoch : json.at("finished"))
      history.finished.push_back(parseEpoch(epoch));
    return history;
  });
}

std::string metricsJson(const History& history, const std::vector<std::string>& labels,
                        const std::optional<Outcome>& outcome) {
  const Epoch& best = history.finished[history.best()];
  const Outcome ending = outcome.value_or(Outcome{});
  Json json = {{formatKey, formatVersion},
               {"finished", outcome.has_value()},
               {"best_epoch", history.best() + 1},
               {"validation_accuracy", best.validation.accuracy()},
               {"validation_macro_f1", best.validationF1},
               {"test_accuracy", ending.test.total().accuracy()},
               {"test_macro_f1", ending.test.macro().f1},
               {"classes_too_small_to_split", ending.tooSmall},
               {"classes_never_predicted", ending.neverPredicted},
               {"test", outcome ? toJson(ending.test, labels) : Json()}};
  for (size_t i = 0; i < history.finished.size(); ++i)
    json["epochs"].push_back(metricsOf(history.finished[i], i + 1));
  return json.dump(2) + "\n";
}

bool metricsAreFinal(std::string_view text) {
  return readVersionedJson(text, formatVersion,
                           [](const Json& json) { return json.at("finished").get<bool>(); });
}

} // namespace graft::training
