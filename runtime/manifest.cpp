#include "runtime/manifest.h"

#include "runtime/versioned_json.h"

#include <zlib.h>

#include <concepts>

namespace graft {
namespace {

constexpr int formatVersion = 1;

template <typename Record, typename Plain>
concept MaybeConst = std::same_as<const Record, const Plain>;

/// Marks a key that is left out while its field is empty, as it is in the earliest manifests.
struct Optional {};

// Each key is spelt once, for both writing and reading.

void forEachField(MaybeConst<Manifest::Tensor> auto& tensor, auto visit) {
  visit("name", tensor.name);
  visit("dtype", tensor.dtype);
  visit("shape", tensor.shape);
  visit("bytes", tensor.bytes);
}

void forEachField(MaybeConst<Manifest::Kernel> auto& kernel, auto visit) {
  visit("summary", kernel.summary);
  visit("fusions", kernel.fusions);
  visit("sources", kernel.sources);
  visit("multiply_adds", kernel.multiplyAdds);
  visit("first_step", kernel.firstStep);
  visit("step_count", kernel.stepCount);
}

void forEachField(MaybeConst<Manifest::Entry> auto& entry, auto visit) {
  visit("name", entry.name);
  visit("inputs", entry.inputs);
  visit("outputs", entry.outputs);
  visit("step_count", entry.stepCount);
  visit("kernels", entry.kernels);
}

void forEachField(MaybeConst<Manifest> auto& manifest, auto visit) {
  visit("name", manifest.name);
  visit("target", manifest.target);
  visit("architecture", manifest.architecture);
  visit("precision", manifest.precision);
  visit("variants", manifest.variants);
  visit("workspace_bytes", manifest.workspaceBytes);
  visit("weight_bytes", manifest.weightBytes);
  visit("library_bytes", manifest.libraryBytes);
  visit("checksum", manifest.checksum);
  visit("entries", manifest.entries);
  visit("batch_sizes", manifest.batchSizes, Optional{});
  visit("sample_bytes", manifest.sampleBytes, Optional{});
  visit("states", manifest.states, Optional{});
  visit("classifier", manifest.classifier, Optional{});
  visit("teacher", manifest.teacher, Optional{});
  visit("parameters", manifest.parameters, Optional{});
}

template <typename Type>
concept Record = requires(Type& record) { forEachField(record, nullptr); };

} // namespace

// nlohmann-json looks for these two names.
static void to_json(Json& json, const std::optional<Classifier>& classifier) {
  json = classifier ? Json::parse(toJson(*classifier)) : Json();
}

static void from_json(const Json& json, std::optional<Classifier>& classifier) {
  classifier = parseClassifier(json.dump());
}

// It cannot convert an optional number.
static Json valueOf(const auto& field) { return field; }
static Json valueOf(const std::optional<int64_t>& field) { return field ? Json(*field) : Json(); }
static auto& placeFor(auto& field) { return field; }
static int64_t& placeFor(std::optional<int64_t>& field) { return field.emplace(); }

static void to_json(Json& json, const Record auto& record) {
  forEachField(record, [&](const char* key, const auto& field, auto... optional) {
    if (Json value = valueOf(field); sizeof...(optional) == 0 || !value.empty())
      json[key] = std::move(value);
  });
}

static void from_json(const Json& json, Record auto& record) {
  forEachField(record, [&](const char* key, auto& field, auto... optional) {
    if (sizeof...(optional) == 0 || json.contains(key))
      json.at(key).get_to(placeFor(field));
  });
}

uint32_t checksumOf(Manifest manifest, std::string_view sharedLibrary) {
  manifest.checksum = 0;
  std::string text = toJson(manifest);
  uLong checksum = 0;
  for (std::string_view part : {std::string_view(text), sharedLibrary})
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  return static_cast<uint32_t>(checksum);
}

bool classifies(const Manifest::Entry& entry, const Classifier& classifier) {
  if (entry.inputs.size() != 1 || entry.outputs.size() != 1 || entry.inputs[0].shape.empty())
    return false;
  const Manifest::Tensor &image = entry.inputs[0], &logits = entry.outputs[0];
  const Preprocessing& picture = classifier.preprocessing;
  const int64_t batch = image.shape[0];
  return batch > 0 && image.dtype == "f32" && logits.dtype == "f32" &&
         image.shape == std::vector<int64_t>{batch, 3, picture.height, picture.width} &&
         logits.shape == std::vector<int64_t>{batch, std::ssize(classifier.labels)};
}

bool startsLikeManifest(std::string_view text) { return text.substr(0, 100).contains(formatKey); }

std::string toJson(const Manifest& manifest) {
  Json json = {{formatKey, formatVersion}};
  to_json(json, manifest);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Manifest parseManifest(std::string_view text) {
  return readVersionedJson(text, formatVersion,
                           [](const Json& json) { return json.get<Manifest>(); });
}

} // namespace graft
