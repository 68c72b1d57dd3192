#include "codegen/link/header_sections.h"

#include "codegen/link/names.h"
#include "codegen/link/states.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

constexpr std::string_view pictureText = R"(
/* An upright sRGB picture becomes planes of red, green and blue, each (value / 255 - MEAN) /
   DEVIATION. RESIZE "stretch" scales the whole picture to HEIGHT by WIDTH; "crop" scales it to
   cover that size divided by CROP_FRACTION, and takes the centre. FILTER is antialiased. */
)";

constexpr std::string_view trainingText = R"(
/* This library trains. A step is one or more calls of NAME_gradients, and then NAME_apply.
   NAME_gradients  Adds a batch's gradients to the states "gradient:...", counts its samples in
      "gradient:", and moves the running statistics. `targets` are each sample's probabilities.
      `mask` is 1 for a sample and 0 for finite filler. `seed` decides the dropout. `losses` are
      means over the samples: the total, and the unweighted label, category, feature and relation.
   NAME_apply      Updates the weights by the mean gradient, and clears it. `step` counts from 1.
   NAME_evaluate   Gives logits with the running statistics and no dropout. Where the recipe
      averages the weights, it reads the states "average:...", which NAME_apply moves. */
)";

constexpr std::string_view stateCallsText = R"(
/* States are the tensors that a context keeps between calls. They are dense and row-major, and
   numbered from 0 in the order of their names. NAME.json has their types and shapes. */
int NAME_state_count(void);
const char *NAME_state_name(int index); /* NULL if there is no such state */
size_t NAME_state_bytes(int index);     /* 0 if there is no such state */
int NAME_find_state(const char *name);  /* -1 if there is no such state */

/* Copy one state to or from host memory. `bytes` must be its size. */
int NAME_read_state(NAME_context *context, int index, void *to, size_t bytes);
int NAME_write_state(NAME_context *context, int index, const void *from, size_t bytes);

/* Copy all states to or from a block of NAME_SAVED_BYTES. A library with the same states restores
   it, whatever its target. A refused block changes nothing. */
size_t NAME_saved_bytes(void);
int NAME_save_states(NAME_context *context, void *block, size_t bytes);
int NAME_restore_states(NAME_context *context, const void *block, size_t bytes);

/* Where the states whose names start with `prefix` lie, with zeros between them, for as long as
   the context lives. Touch them only between calls. In a CUDA library this is device memory. */
int NAME_state_span(NAME_context *context, const char *prefix, void **address, size_t *bytes);
)";

std::string floatLiteral(double value) { return fmt::format("{:#}f", static_cast<float>(value)); }

std::string channelList(const std::array<double, 3>& values) {
  return fmt::format("{{{}, {}, {}}}", floatLiteral(values[0]), floatLiteral(values[1]),
                     floatLiteral(values[2]));
}

std::string printPreprocessing(const std::string& prefix, const Preprocessing& picture,
                               const DefineMacro& define) {
  return define(prefix + "HEIGHT", std::to_string(picture.height)) +
         define(prefix + "WIDTH", std::to_string(picture.width)) +
         define(prefix + "RESIZE", stringLiteral(nameOf(picture.resize))) +
         define(prefix + "CROP_FRACTION", floatLiteral(picture.cropFraction)) +
         define(prefix + "FILTER", stringLiteral(nameOf(picture.filter))) +
         define(prefix + "MEAN", channelList(picture.mean)) +
         define(prefix + "DEVIATION", channelList(picture.deviation));
}

std::string printLabels(const Classifier& classifier, const DefineMacro& define) {
  const std::vector<std::string>& labels = classifier.labels;
  std::string list;
  for (const std::string& label : labels)
    list += fmt::format(" \\\n  {},", stringLiteral(label));
  return "\n/* The classes, in the order of the logits. LABELS initialises an array of UTF-8 "
         "strings. */\n" +
         define("CLASSES", std::to_string(labels.size())) +
         define("LABELS", fmt::format("{{{} \\\n}}", list)) +
         (classifier.multiLabel ? "/* The labels are independent: a picture has each whose logit "
                                  "is above 0, and its\n"
                                  "   sigmoid is the confidence. */\n"
                                : "/* A picture has one label, that of the largest logit. Softmax "
                                  "gives confidences. */\n") +
         define("MULTI_LABEL", classifier.multiLabel ? "1" : "0");
}

} // namespace

std::string printClassifierSection(const LibraryImage& image, const DefineMacro& define) {
  std::string text;
  if (image.classifier)
    text += printLabels(*image.classifier, define) + std::string(pictureText) +
            printPreprocessing("PICTURE_", image.classifier->preprocessing, define);
  if (image.teacher)
    text += std::string(image.classifier ? "\n/* The same picture, as `teacher_image`. */\n"
                                         : pictureText) +
            printPreprocessing("TEACHER_PICTURE_", image.teacher->preprocessing, define);
  return text;
}

std::string printTrainingSection(const LibraryImage& image) {
  const auto has = [&](std::string_view entry) {
    return std::ranges::count(image.entries, entry, &LibraryImage::Entry::name) > 0;
  };
  return trains(image) && has("gradients") && has("apply") && has("evaluate")
             ? replaceAll(trainingText, "NAME", image.name)
             : "";
}

std::string printStatesSection(const LibraryImage& image, const DefineMacro& define) {
  if (image.states.empty())
    return "";
  return replaceAll(stateCallsText, "NAME", image.name) +
         define("SAVED_BYTES", std::to_string(StoredStates(image).savedBytes()));
}

} // namespace graft
