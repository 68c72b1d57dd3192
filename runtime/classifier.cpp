#include "runtime/classifier.h"

#include "runtime/error.h"
#include "runtime/versioned_json.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace graft {
namespace {

constexpr int formatVersion = 1;
constexpr int64_t longestSide = 8192;
constexpr double smallestCropFraction = 0.1;

// In the order of the enumerations.
using Names = std::array<std::string_view, 2>;
constexpr Names resizeNames{"stretch", "crop"}, filterNames{"bilinear", "bicubic"};

template <typename Enum>
Enum parseName(std::string_view name, const Names& names, std::string_view what) {
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    fail("the {} is '{}', but must be {} or {}", what, name, names[0], names[1]);
  return static_cast<Enum>(found - names.begin());
}

int64_t readSide(const Json& json, const char* key) {
  if (!json.at(key).is_number_integer())
    fail("the {} must be a whole number", key);
  return json.at(key);
}

std::array<double, 3> readChannels(const Json& json, const char* key) {
  if (json.at(key).size() != 3)
    fail("the {} must be three numbers, for red, green and blue", key);
  return json.at(key);
}

Preprocessing readPreprocessing(const Json& json) {
  return {.height = readSide(json, "height"),
          .width = readSide(json, "width"),
          .resize = parseResize(json.at("resize").get<std::string>()),
          .cropFraction = json.at("crop_fraction"),
          .filter = parseFilter(json.at("filter").get<std::string>()),
          .mean = readChannels(json, "mean"),
          .deviation = readChannels(json, "deviation")};
}

} // namespace

std::string_view nameOf(Preprocessing::Resize resize) {
  return resizeNames.at(static_cast<size_t>(resize));
}

std::string_view nameOf(Preprocessing::Filter filter) {
  return filterNames.at(static_cast<size_t>(filter));
}

Preprocessing::Resize parseResize(std::string_view name) {
  return parseName<Preprocessing::Resize>(name, resizeNames, "resize rule");
}

Preprocessing::Filter parseFilter(std::string_view name) {
  return parseName<Preprocessing::Filter>(name, filterNames, "filter");
}

void validate(const Preprocessing& preprocessing) {
  for (int64_t side : {preprocessing.height, preprocessing.width})
    if (side < 1 || side > longestSide)
      fail("the picture size is {}x{}, but height and width must be from 1 to {}",
           preprocessing.height, preprocessing.width, longestSide);
  if (const double fraction = preprocessing.cropFraction;
      std::isnan(fraction) || fraction < smallestCropFraction || fraction > 1)
    fail("the crop fraction is {}, but must be from {} to 1", preprocessing.cropFraction,
         smallestCropFraction);
  // Pictures are normalised in single precision.
  for (double mean : preprocessing.mean)
    if (!std::isfinite(static_cast<float>(mean)))
      fail("the mean is {}, but must be finite", mean);
  for (double deviation : preprocessing.deviation)
    if (deviation < 0 || !std::isnormal(static_cast<float>(deviation)))
      fail("the deviation is {}, but must be finite and above 0", deviation);
}

void validate(const Classifier& classifier) {
  if (classifier.labels.empty())
    fail("there are no labels");
  std::set<std::string_view> seen;
  for (const std::string& label : classifier.labels) {
    if (label.empty())
      fail("label {} is empty", seen.size() + 1);
    if (!seen.insert(label).second)
      fail("the label '{}' is there twice", label);
  }
  validate(classifier.preprocessing);
}

std::string toJson(const Classifier& classifier) {
  const Preprocessing& preprocessing = classifier.preprocessing;
  Json json = {{formatKey, formatVersion},
               {"labels", classifier.labels},
               {"preprocessing",
                {{"height", preprocessing.height},
                 {"width", preprocessing.width},
                 {"resize", nameOf(preprocessing.resize)},
                 {"crop_fraction", preprocessing.cropFraction},
                 {"filter", nameOf(preprocessing.filter)},
                 {"mean", preprocessing.mean},
                 {"deviation", preprocessing.deviation}}}};
  // Left out otherwise, since a library's checksum covers this text.
  if (classifier.multiLabel)
    json["multi_label"] = true;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Classifier parseClassifier(std::string_view text) {
  Classifier classifier = readVersionedJson(text, formatVersion, [](const Json& json) {
    return Classifier{json.at("labels"), readPreprocessing(json.at("preprocessing")),
                      json.value("multi_label", false)};
  });
  validate(classifier);
  return classifier;
}

std::optional<Classifier> recordedClassifier(const std::map<std::string, std::string>& metadata,
                                             std::string_view source, std::string_view key) {
  const auto found = metadata.find(std::string(key));
  try {
    return found == metadata.end() ? std::nullopt : std::optional(parseClassifier(found->second));
  } catch (const Error& error) {
    fail("{}: its labels and preprocessing, in the metadata '{}', cannot be used: {}", source, key,
         error.what());
  }
}

} // namespace graft
