#include "tools/graft/reporting/layers.h"

#include "codegen/describe.h"

#include <fmt/format.h>

namespace graft {
namespace {

using Layer = ModelView::Layer;
using Kind = Layer::Kind;

Kind kindOf(const Node& node) {
  if (node.is<op::Conv, op::MatMul, op::ConvInputGradient, op::ConvWeightGradient>())
    return Kind::Product;
  return node.isView() ? Kind::View : node.isElementwise() ? Kind::Elementwise : Kind::Other;
}

std::string typeOf(const Value* value) { return toString(Type{value->type.dtype, value->shape()}); }

/// Those of the weightiest kind among the nodes, each once.
std::string operationsOf(const std::vector<Node*>& nodes, Kind kind) {
  std::vector<std::string> names;
  for (const Node* node : nodes)
    if (kindOf(*node) == kind && std::ranges::count(names, layerName(*node)) == 0)
      names.push_back(layerName(*node));
  return fmt::to_string(fmt::join(names, " "));
}

class LayerFinder {
public:
  explicit LayerFinder(const Module& module) {
    for (const Entry& entry : module.entries)
      for (const Node* write : entry.graph.nodesOf<op::Write>())
        writtenStates_.insert(write->as<op::Write>()->state);
  }

  std::vector<Layer> find(Graph& graph) {
    for (const Node* input : graph.inputs()) {
      layerOf_[input] = layers_.size();
      layers_.push_back(
          {input->as<op::Input>()->name, "input", typeOf(input->result()), Kind::Input});
    }
    for (const Layer& input : layers_)
      uses_[input.name] = 1;
    std::vector<Node*> run;
    for (Node& node : graph.nodes()) {
      if (node.results.empty() || !runsInEachCall(node))
        continue;
      if (!run.empty() && (node.source.empty() || node.source != run.back()->source))
        addLayer(std::exchange(run, {}));
      layerOf_[&node] = layers_.size();
      run.push_back(&node);
    }
    if (!run.empty())
      addLayer(run);
    for (const Node* output : graph.outputs())
      layers_.push_back({output->as<op::Output>()->name, "output", typeOf(output->operands[0]),
                         Kind::Output, operandsOf(*output)});
    return std::move(layers_);
  }

private:
  bool runsInEachCall(const Node& node) const {
    return std::ranges::any_of(node.operands, [&](Value* operand) {
      const auto* read = throughViews(operand)->producer->as<op::Read>();
      return layerOf_.contains(operand->producer) ||
             (node.computes() && read != nullptr && writtenStates_.contains(read->state));
    });
  }

  /// Outside the layer that is being added.
  std::set<size_t> operandsOf(const Node& node) const {
    std::set<size_t> operands;
    for (const Value* operand : node.operands)
      if (const auto found = layerOf_.find(operand->producer);
          found != layerOf_.end() && found->second < layers_.size())
        operands.insert(found->second);
    return operands;
  }

  std::string unusedName(const std::string& wanted) {
    std::string name = wanted;
    while (uses_[name] > 0)
      name = fmt::format("{} ({})", wanted, ++uses_[wanted]);
    uses_[name] = 1;
    return name;
  }

  void addLayer(const std::vector<Node*>& nodes) {
    const Node& last = *nodes.back();
    Layer layer{.name = unusedName(last.source.empty() ? layerName(last) : last.source),
                .type = typeOf(last.result())};
    for (Node* node : nodes) {
      node->source = layer.name;
      layer.kind = std::max(layer.kind, kindOf(*node));
      layer.operands.merge(operandsOf(*node));
    }
    layer.operations = operationsOf(nodes, layer.kind);
    layers_.push_back(std::move(layer));
  }

  std::set<std::string> writtenStates_;
  std::vector<Layer> layers_;
  std::unordered_map<const Node*, size_t> layerOf_;
  std::map<std::string, int> uses_;
};

} // namespace

std::vector<Layer> nameLayers(const Module& module, Graph& graph) {
  return LayerFinder(module).find(graph);
}

} // namespace graft
