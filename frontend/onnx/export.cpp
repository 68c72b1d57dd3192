#include "frontend/onnx/export.h"

#include "frontend/layer_names.h"
#include "frontend/onnx/export_lowering.h"
#include "frontend/onnx/export_spelling.h"
#include "frontend/rebatch.h"
#include "runtime/error.h"
#include "runtime/files.h"

#include <algorithm>
#include <set>

namespace graft::onnx {
namespace {

/// The convolution to whose result `node` adds one value for each channel, if nothing else uses it.
const Node* biasedConv(const Node& node) {
  if (!node.is(ScalarOp::Add))
    return nullptr;
  const Value *y = node.operands[0], *bias = node.operands[1];
  if (!y->producer->is<op::Conv, op::ConvInputGradient>() || y->users.size() != 1)
    return nullptr;
  Shape perChannel(y->shape().size(), 1);
  perChannel[1] = y->shape()[1];
  const bool fits = bias->shape() == perChannel ||
                    bias->shape() == Shape(perChannel.begin() + 1, perChannel.end());
  return fits ? y->producer : nullptr;
}

class Exporter : ModelDraft {
public:
  Exporter(const Module& module, OnnxForm form) : ModelDraft(form), module_(module) {}

  Model run(const Graph& graph) {
    reserveNames(graph);
    if (form_ == OnnxForm::Trainable)
      batched_ = activationsOf(graph);
    for (const Node& node : graph.nodes())
      write(node);
    removeUnused();
    numberNodes();
    model_.metadata = module_.metadata;
    return std::move(model_);
  }

private:
  /// Inputs, states and outputs keep their names, and ONNX has one name space for them all.
  void reserveNames(const Graph& graph) {
    const auto reserve = [&](const std::string& name) {
      if (name.empty() || !taken_.insert(name).second)
        fail("'{}' must name exactly one input, output or state", name);
    };
    for (const Node* node : graph.inputs())
      reserve(names_[node->result()] = node->as<op::Input>()->name);
    for (const auto& [name, state] : module_.states) {
      reserve(name);
      model_.initialisers[name] = state.initial.value;
    }
    for (const Node* node : graph.nodesOf<op::Read>())
      names_[node->result()] = node->as<op::Read>()->state;
    for (const Node* node : graph.outputs()) {
      const std::string& name = node->as<op::Output>()->name;
      if (names_.try_emplace(node->operands[0], name).second ||
          names_.at(node->operands[0]) != name)
        reserve(name);
    }
  }

  Port portOf(const std::string& name, const Value* value) const {
    std::vector<Dimension> dimensions(value->shape().begin(), value->shape().end());
    if (batched_.contains(value))
      dimensions[0] = value->shape()[0] == 1 ? "batch" : fmt::format("{}*batch", value->shape()[0]);
    return {name, value->type.dtype, dimensions};
  }

  void write(const Node& node) {
    source_ = node.source;
    if (const auto* input = node.as<op::Input>()) {
      model_.inputs.push_back(portOf(input->name, node.result()));
    } else if (const auto* output = node.as<op::Output>()) {
      if (nameOf(node.operands[0]) != output->name)
        add({"Identity", {nameOf(node.operands[0])}}, output->name);
      model_.outputs.push_back(portOf(output->name, node.operands[0]));
    } else if (const auto* write = node.as<op::Write>()) {
      fail("the model writes the state '{}', which ONNX cannot express", write->state);
    } else if (node.is<op::Constant>()) {
      constant(nameOf(node.result()), node.as<op::Constant>()->value);
    } else if (const Node* conv = biasedConv(node)) {
      Spelling spelling = spell(*conv, *this);
      spelling.inputs.push_back(reshaped(node.operands[1], {node.operands[1]->type.elements()}));
      add(std::move(spelling), nameOf(node.result()));
    } else if (!node.is<op::Read>()) {
      const std::string name = nameOf(node.result());
      add(spell(node, *this), name);
    }
  }

  /// Such as a convolution that was written again with its bias.
  void removeUnused() {
    std::set<std::string> used;
    for (const Port& port : model_.outputs)
      used.insert(port.name);
    std::vector<Operation>& operations = model_.operations;
    std::for_each(operations.rbegin(), operations.rend(), [&](const Operation& operation) {
      if (used.contains(operation.outputs[0]))
        used.insert(operation.inputs.begin(), operation.inputs.end());
    });
    std::erase_if(operations,
                  [&](const Operation& each) { return !used.contains(each.outputs[0]); });
    std::erase_if(model_.initialisers,
                  [&](const auto& each) { return !used.contains(each.first); });
  }

  /// A layer has several nodes, and runtimes want each name once.
  void numberNodes() {
    std::map<std::string, int64_t> counts;
    for (Operation& operation : model_.operations) {
      operation.name.resize(std::min(operation.name.size(), operation.name.find('#')));
      if (const int64_t earlier = counts[operation.name]++; earlier > 0)
        operation.name += fmt::format("#{}", earlier);
    }
  }

  const Module& module_;
};

} // namespace
} // namespace graft::onnx

namespace graft {

void exportOnnx(const Module& module, const std::filesystem::path& file, OnnxForm form) {
  std::string bytes;
  try {
    if (module.entries.size() != 1)
      fail("an ONNX file holds one entry, but the model has {}", module.entries.size());
    const Graph lowered = onnx::lowerForExport(
        form == OnnxForm::Trainable ? rebatch(module.main(), 1) : module.main());
    bytes = onnx::serialise(onnx::Exporter(module, form).run(lowered));
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
  replaceFile(file, bytes);
}

} // namespace graft
