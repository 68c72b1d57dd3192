#include "tools/graft/classifier_model.h"

#include "frontend/weights.h"
#include "models/training/adapt.h"
#include "runtime/error.h"

namespace graft {
namespace {

using namespace training;

Module loadText(const ModelSource& options, const std::string& text, Dims dims) {
  Module model = parseTextModel(options, text);
  if (!options.weights.empty())
    loadWeights(model, options.weights);
  try {
    const std::vector<const Node*> inputs = model.main().inputs();
    if (!inputs.empty() && inputs[0]->result()->type.rank() > 0)
      dims.emplace("batch", inputs[0]->result()->shape()[0]);
    model = asClassifier(model, dims["batch"], note);
    const Shape shape = imageShape(model);
    dims.insert({{"height", shape[2]}, {"width", shape[3]}});
    if (dims["height"] != shape[2] || dims["width"] != shape[3])
      fail("its pictures are {}x{}, and the size of text IR cannot change", shape[2], shape[3]);
    return model;
  } catch (const Error& error) {
    fail("{}: {}", options.source, error.what());
  }
}

Module loadModule(const ModelSource& options, const ClassifierRequest& request) {
  Dims dims = parseDims(options.dims);
  if (!isBuiltin(options.source))
    checkDims(dims, {"batch", "height", "width"});
  for (const auto& [symbol, size] : Dims{{"batch", request.batch},
                                         {"height", request.size.height},
                                         {"width", request.size.width},
                                         {"classes", request.classes}})
    if (size > 0)
      dims.emplace(symbol, size);

  if (isBuiltin(options.source)) {
    Module model = untrainedBuiltin(options.source, dims, request.seed);
    if (!options.weights.empty())
      loadWeights(model, options.weights);
    return model;
  }
  const ModelFile file = openModelFile(options);
  if (file.text)
    return loadText(options, *file.text, dims);
  return importClassifier(
      file.path, {std::max<int64_t>(dims["batch"], 1), dims["height"], dims["width"]}, note);
}

} // namespace

Classifier ClassifierModel::described(const ModelSource& options) const {
  if (!preprocessing)
    askForPreprocessing(options.description, options.source);
  if (labels.empty())
    askForLabels(options.description, options.source);
  return {labels, *preprocessing, multiLabel};
}

bool ClassifierModel::isRecorded() const {
  return module.metadata.contains(std::string(Classifier::metadataKey));
}

void ClassifierModel::record() {
  if (preprocessing && !labels.empty())
    module.metadata[std::string(Classifier::metadataKey)] =
        toJson(Classifier{labels, *preprocessing, multiLabel});
}

ClassifierModel loadClassifier(const ModelSource& options, const ClassifierRequest& request) {
  const Description& description = options.description;
  std::vector<std::string> labels = givenLabels(description);
  ClassifierRequest shaped = request;
  if (!labels.empty() || !options.weights.empty())
    shaped.classes = std::ssize(labels);
  Module module = loadModule(options, shaped);

  const std::optional<Classifier> recorded = recordedClassifier(module.metadata, options.source);
  std::optional<Preprocessing> defaults;
  if (recorded)
    defaults = recorded->preprocessing;
  else if (isUntrained(options))
    defaults.emplace();
  std::optional<Preprocessing> preprocessing =
      givenPreprocessing(description, defaults, options.source);
  if (recorded) {
    if (preprocessing != defaults || (!labels.empty() && labels != recorded->labels))
      fail("{0} records other labels or preprocessing than the options give; leave out {1}labels, "
           "{1}mean and the like",
           options.source, description.prefix);
    labels = recorded->labels;
  }
  if (!labels.empty() && std::ssize(labels) != classCount(module))
    fail("{} has {} classes, but {} names {}", options.source, classCount(module),
         recorded ? "its record" : description.prefix + "labels", labels.size());
  if (preprocessing) {
    preprocessing->height = imageShape(module)[2];
    preprocessing->width = imageShape(module)[3];
    validate(*preprocessing);
  }
  return {std::move(module), std::move(labels), preprocessing,
          description.multiLabel || (recorded && recorded->multiLabel)};
}

} // namespace graft
