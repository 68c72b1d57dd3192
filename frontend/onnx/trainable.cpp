#include "frontend/onnx/trainable.h"

#include "frontend/layer_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ranges>

namespace graft::onnx {
namespace {

bool isWeight(const Array& array) { return isFloat(array.dtype()) && !array.shape().empty(); }

/// What PyTorch calls this input of a layer, or nothing where it takes no weights.
std::string_view slotOf(const Operation& operation, size_t index) {
  using Slots = std::vector<std::string_view>;
  static const Slots affine{"", "weight", "bias"};
  static const std::map<std::string_view, Slots> layers = {
      {"BatchNormalization", {"", "weight", "bias", "running_mean", "running_var"}},
      {"Conv", affine},
      {"ConvTranspose", affine},
      {"Gemm", {"weight", "weight", "bias"}},
      {"GroupNormalization", affine},
      {"InstanceNormalization", affine},
      {"LayerNormalization", affine},
      {"MatMul", {"weight", "weight"}},
      {"PRelu", {"", "weight"}},
      {"RMSNormalization", {"", "weight"}}};
  const auto layer = layers.find(operation.type);
  return layer != layers.end() && index < layer->second.size() ? layer->second[index] : "";
}

/// The mode is chosen when the model is called, not by the file.
void forgetTrainingMode(Operation& operation) {
  if (operation.type == "BatchNormalization" && !operation.outputs.empty()) {
    operation.attributes.erase("training_mode");
    operation.outputs.resize(1);
  }
  if (operation.type == "Dropout" && operation.inputs.size() == 3)
    operation.inputs.pop_back();
}

/// Replaces each node for which `valueOf` has weights by an initialiser. Tells whether any was.
bool hoist(Model& model, const std::function<const Array*(const Operation&)>& valueOf) {
  std::vector<Operation> kept;
  for (Operation& operation : model.operations) {
    const Array* value = operation.outputs.size() == 1 ? valueOf(operation) : nullptr;
    if (value == nullptr || !isWeight(*value) ||
        !model.initialisers.emplace(operation.outputs[0], *value).second)
      kept.push_back(std::move(operation));
  }
  const bool changed = kept.size() != model.operations.size();
  model.operations = std::move(kept);
  return changed;
}

/// Some exporters write every weight as a node.
void hoistConstants(Model& model) {
  if (std::ranges::none_of(model.initialisers,
                           [](const auto& each) { return isWeight(each.second); }))
    hoist(model, [](const Operation& operation) -> const Array* {
      const auto value = operation.attributes.find("value");
      const bool found = operation.type == "Constant" && value != operation.attributes.end();
      return found ? std::get_if<Array>(&value->second) : nullptr;
    });
}

/// The TorchScript exporter keeps one of several equal weights, and derives the rest by Identity.
bool hoistIdentities(Model& model) {
  return hoist(model, [&](const Operation& operation) -> const Array* {
    const bool found = operation.type == "Identity" && operation.inputs.size() == 1 &&
                       model.initialisers.contains(operation.inputs[0]);
    return found ? &model.initialisers.at(operation.inputs[0]) : nullptr;
  });
}

/// The values from which a resize's scales or region are worked out. They are no weights.
std::set<std::string> resizeSettings(const Model& model) {
  std::set<std::string> settings;
  const auto isSetting = [&](const std::string& name) {
    return !name.empty() && settings.contains(name);
  };
  for (const Operation& operation : std::views::reverse(model.operations)) {
    const Names& inputs = operation.inputs;
    if ((operation.type == "Resize" || operation.type == "Upsample") && !inputs.empty())
      settings.insert(inputs.begin() + 1, inputs.end());
    else if (operation.type != "Shape" && std::ranges::any_of(operation.outputs, isSetting))
      settings.insert(inputs.begin(), inputs.end());
  }
  return settings;
}

class RoleFinder {
public:
  /// `hidesMerges`: the exporter may have merged equal weights without a trace.
  RoleFinder(Model& model, bool hidesMerges) : model_(model), hidesMerges_(hidesMerges) {
    for (const Port& port : model.inputs)
      if (!model.initialisers.contains(port.name))
        unweighted_.insert(port.name);
    for (const Operation& operation : model.operations)
      computed_.insert(operation.outputs.begin(), operation.outputs.end());
  }

  StateRoles run() {
    for (Operation& operation : model_.operations) {
      bool weighs = false;
      for (size_t index = 0; index < operation.inputs.size(); ++index) {
        weighs |= !slotOf(operation, index).empty();
        if (const std::optional<StateRole> role = roleOf(operation, index))
          claim(operation, index, *role);
      }
      if (weighs || readsAny(operation, weighted_))
        weighted_.insert(operation.outputs.begin(), operation.outputs.end());
      else if (readsAny(operation, unweighted_) && operation.type != "Shape")
        unweighted_.insert(operation.outputs.begin(), operation.outputs.end());
      if (operation.type == "MatMul")
        products_.insert(operation.outputs.begin(), operation.outputs.end());
    }
    return std::move(roles_);
  }

private:
  static bool readsAny(const Operation& operation, const std::set<std::string>& values) {
    return std::ranges::any_of(operation.inputs,
                               [&](const std::string& name) { return values.contains(name); });
  }

  std::optional<StateRole> roleOf(const Operation& operation, size_t index) const {
    const auto array = model_.initialisers.find(operation.inputs[index]);
    if (array == model_.initialisers.end() || !isWeight(array->second) ||
        settings_.contains(array->first))
      return std::nullopt;
    if (const std::string_view slot = slotOf(operation, index); !slot.empty())
      return slot.starts_with("running") ? StateRole::Statistic : StateRole::Parameter;
    // Arithmetic on the picture before the first layer is preprocessing, and one number is a
    // constant unless it is the bias of a product.
    const bool preprocesses = readsAny(operation, unweighted_);
    const bool isBias = operation.type == "Add" && readsAny(operation, products_);
    if (model_.isOwn || (!preprocesses && (array->second.size() > 1 || isBias)))
      return StateRole::Parameter;
    return std::nullopt;
  }

  /// Gives this use a state, which is a copy under the layer's name where the file's will not do.
  void claim(Operation& operation, size_t index, StateRole role) {
    std::string& name = operation.inputs[index];
    const Array array = model_.initialisers.at(name);
    const auto earlier = roles_.find(renamed_.contains(name) ? renamed_.at(name) : name);
    const bool isTaken = earlier != roles_.end();
    if (isTaken && earlier->second == role && !(hidesMerges_ && isUniform(array))) {
      name = earlier->first;
      return;
    }
    const std::string_view slot = slotOf(operation, index);
    // Folding leaves names such as `onnx::Conv_497`.
    if (isTaken || (name.starts_with("onnx::") && !slot.empty())) {
      const std::string fresh = freshName(layerOf(operation.name), slot.empty() ? "weight" : slot);
      if (!isTaken)
        renamed_[name] = fresh;
      model_.initialisers[name = fresh] = array;
    }
    roles_[name] = role;
  }

  std::string freshName(const std::string& layer, std::string_view slot) const {
    std::string name = fmt::format("{}.{}", layer, slot);
    for (int count = 1; model_.initialisers.contains(name) || computed_.contains(name); ++count)
      name = fmt::format("{}.{}_{}", layer, slot, count);
    return name;
  }

  Model& model_;
  bool hidesMerges_;
  StateRoles roles_;
  std::map<std::string, std::string> renamed_;
  std::set<std::string> computed_, products_, settings_ = resizeSettings(model_);
  std::set<std::string> unweighted_, weighted_; ///< Computed before any layer, and after one.
};

} // namespace

StateRoles makeTrainable(Model& model) {
  for (Operation& operation : model.operations) {
    forgetTrainingMode(operation);
    if (!operation.layer.empty())
      operation.name = fmt::format("{}#{}", operation.layer, operation.name);
  }
  if (model.isOwn)
    return RoleFinder(model, false).run();
  hoistConstants(model);
  const bool marksMerges = hoistIdentities(model);
  return RoleFinder(model, !marksMerges).run();
}

} // namespace graft::onnx
