#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

/// How an upright sRGB picture becomes a model's input, which is `(value / 255 - mean) /
/// deviation`.
struct Preprocessing {
  enum class Resize : uint8_t {
    Stretch, ///< The whole picture, whatever its proportions.
    Crop,    ///< Scaled to cover the input's size divided by `cropFraction`; then the centre.
  };
  enum class Filter : uint8_t { Bilinear, Bicubic }; ///< Both are antialiased.

  int64_t height = 224, width = 224;
  Resize resize = Resize::Stretch;
  double cropFraction = 1;
  Filter filter = Filter::Bilinear;
  std::array<double, 3> mean{0.485, 0.456, 0.406}, deviation{0.229, 0.224, 0.225};

  bool operator==(const Preprocessing&) const = default;
};

/// What a model needs beside its graph to name the class of a picture.
struct Classifier {
  /// Its JSON is kept under this key of a module's, and an ONNX file's, metadata.
  static constexpr std::string_view metadataKey = "graft.classifier";
  /// A training module keeps its teacher's under this one.
  static constexpr std::string_view teacherMetadataKey = "graft.teacher";

  std::vector<std::string> labels; ///< In the order of the logits.
  Preprocessing preprocessing;
  /// The labels are independent: a picture has any number of them, each by its logit's sigmoid.
  bool multiLabel = false;

  bool operator==(const Classifier&) const = default;
};

/// The spellings in files and options: `stretch`, `crop`, `bilinear` and `bicubic`.
std::string_view nameOf(Preprocessing::Resize resize);
std::string_view nameOf(Preprocessing::Filter filter);
Preprocessing::Resize parseResize(std::string_view name);
Preprocessing::Filter parseFilter(std::string_view name);

/// A refusal names the value at fault; callers add where it came from.
void validate(const Preprocessing& preprocessing);
void validate(const Classifier& classifier);

std::string toJson(const Classifier& classifier);
/// A refusal says what is wrong with the text.
Classifier parseClassifier(std::string_view json);
/// From a model's metadata. `source` names the model in a refusal.
std::optional<Classifier> recordedClassifier(const std::map<std::string, std::string>& metadata,
                                             std::string_view source,
                                             std::string_view key = Classifier::metadataKey);

} // namespace graft
