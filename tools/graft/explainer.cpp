#include "tools/graft/explainer.h"

#include "runtime/error.h"
#include "runtime/training/data/normalise.h"
#include "runtime/training/score.h"
#include "tools/graft/load_predictor.h"

namespace graft {
namespace {

using namespace training;

LoadedLibrary compileExplanation(const ModelOptions& model, const ExplanationRequest& request) {
  if (isLibraryFolder(model.source) && !isBuiltin(model.source)) {
    loadManifest(model.source); // Refuses any other folder.
    fail("{} is a compiled library, which has no gradients to explain with; give --explain the run "
         "or the model's file that it was compiled from",
         model.source);
  }
  if (model.isInt8() || !model.calibration.empty())
    fail("--explain needs the model's own layers; leave out --precision int8 and --calibrate");
  const CompileOptions options = optionsToRunHere(model);
  const Module classifier = loadTrained(model);
  try {
    return compileAndLoad(buildExplanationModule(classifier, request), options);
  } catch (const Error& error) {
    fail("cannot explain {}: {}", model.source, error.what());
  }
}

/// Of the batch's first picture.
Maps firstMaps(const Manifest::Tensor& tensor, std::vector<float> values) {
  values.resize(values.size() / tensor.shape.front());
  return {{tensor.shape.end()[-2], tensor.shape.back()}, std::move(values)};
}

} // namespace

Explainer::Explainer(const ModelOptions& model, const ExplanationRequest& request, int threads)
    : library_(compileExplanation(model, request)), context_(library_, threads) {}

Explanation Explainer::explain(const std::filesystem::path& picture, std::optional<size_t> label) {
  const Manifest::Entry& entry = library_.manifest().entries.front();
  std::vector<std::vector<float>> buffers;
  std::vector<void*> arguments;
  for (const auto* tensors : {&entry.inputs, &entry.outputs})
    for (const Manifest::Tensor& tensor : *tensors)
      arguments.push_back(buffers.emplace_back(tensor.bytes / sizeof(float)).data());
  std::vector<float>&image = buffers[0], &targets = buffers[1];
  const std::span outputs = std::span(buffers).subspan(entry.inputs.size());

  const Preprocessing& preprocessing = classifier().preprocessing;
  Explanation result{
      .seen = {{preprocessing.height, preprocessing.width}, loadPixels(picture, preprocessing)}};
  normalise(result.seen.pixels, preprocessing, {}, {}, image.data());
  if (label)
    targets[*label] = 1;
  context_.run(0, arguments);

  result.logits = std::move(outputs[0]);
  result.logits.resize(classifier().labels.size());
  result.label = label.value_or(rankClasses(result.logits).front());
  result.cam = firstMaps(entry.outputs[1], std::move(outputs[1]));
  for (size_t index = 2; index < outputs.size(); ++index)
    result.features.push_back({entry.outputs[index].name.substr(featuresPrefix.size()),
                               firstMaps(entry.outputs[index], std::move(outputs[index]))});
  return result;
}

} // namespace graft
