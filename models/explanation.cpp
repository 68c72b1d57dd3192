#include "models/explanation.h"

#include "frontend/layer_names.h"
#include "frontend/submodel.h"
#include "models/classifier.h"
#include "models/feature_maps.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

using dsl::Tensor;
using NamedMaps = std::vector<std::pair<std::string, const Value*>>;

/// The outermost layer that ends in `map` and does not hold `previous`: `layer4`, not
/// `layer4.1.relu`. A map that ends no layer goes by its grid.
std::string nameOf(const Module& module, const Value* map, const Value* previous) {
  const auto pathOf = [](const Value* value) { return layerOf(value->producer->source) + "."; };
  const std::string path = pathOf(map);
  for (size_t end = path.find('.', 1); end != std::string::npos; end = path.find('.', end + 1)) {
    std::string layer = path.substr(0, end);
    const bool holdsPrevious = previous != nullptr && pathOf(previous).starts_with(layer + ".");
    if (!holdsPrevious && lastValueOf(module, layer) == map)
      return layer;
  }
  return fmt::format("{}x{}", map->shape()[2], map->shape()[3]);
}

NamedMaps featureMapsOf(const Module& module, const std::vector<std::string>& layers) {
  NamedMaps maps;
  const auto add = [&](const std::string& name, const Value* map) {
    if (std::ranges::count(maps, name, &NamedMaps::value_type::first) == 0)
      maps.emplace_back(name, map);
  };
  for (const std::string& layer : layers)
    add(layer, namedMap(module, layer));
  if (layers.empty())
    for (const Value* map : stageEndsOf(module.main()))
      add(nameOf(module, map, maps.empty() ? nullptr : maps.back().second), map);
  return maps;
}

const Value* camMapOf(const Module& module, const std::string& layer) {
  if (!layer.empty())
    return namedMap(module, layer);
  const std::vector<const Value*> ends = stageEndsOf(module.main());
  if (ends.empty())
    fail("the model has no feature map before its pooling, so name the layer for Grad-CAM");
  return ends.back();
}

/// One-hot rows for the first of the largest logits.
Tensor predictedClasses(const Tensor& logits) {
  const int64_t classes = logits.size(1);
  const Tensor index =
      logits.scope().constant(Array::fromIntegers(DType::F32, {classes}, firstAxes(classes)));
  const Tensor candidates =
      where(equal(logits, largest(logits, {1})), index, static_cast<double>(classes));
  return cast(equal(index, smallest(candidates, {1})), DType::F32);
}

/// The channels of `map`, each weighted by the mean of the score's gradient over it.
Tensor gradCam(const Tensor& score, const Tensor& map) {
  const Tensor weights = mean(gradient(score, map), {2, 3});
  return squeeze(relu(sum(weights * map, {1})), {1});
}

} // namespace

Module buildExplanationModule(const Module& classifier, const ExplanationRequest& request) {
  training::checkClassifier(classifier);
  dsl::Builder builder;
  const dsl::Scope root = builder.entry(), scope = root / "cam";
  const Tensor image = root.input("image", training::imageShape(classifier));
  const Tensor targets = scope.input("targets", {image.size(0), training::classCount(classifier)});
  const dsl::Submodel model = call(root, classifier, {image});
  const Tensor logits = model.outputs[0].in(scope);
  root.output("logits", logits);

  const Tensor isGiven = greater(largest(abs(targets), {1}), 0);
  const Tensor score = where(isGiven, targets, predictedClasses(logits)) * logits;
  const Tensor map = model.tensors.at(camMapOf(classifier, request.camLayer));
  root.output("cam", gradCam(score, map.in(scope)));
  if (request.featureMaps)
    for (const auto& [layer, features] : featureMapsOf(classifier, request.featureLayers))
      root.output(std::string(featuresPrefix) + layer, model.tensors.at(features));

  Module module = builder.finish();
  module.metadata = classifier.metadata;
  return module;
}

} // namespace graft
