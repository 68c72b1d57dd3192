#include "frontend/onnx/import.h"

#include "frontend/onnx/input_shapes.h"
#include "frontend/onnx/node_importer.h"
#include "frontend/onnx/trainable.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft::onnx {
namespace {

bool agreesWithDeclaration(const Port& port, const Tensor& tensor) {
  const auto agrees = [](const Dimension& declared, int64_t size) {
    return !std::holds_alternative<int64_t>(declared) || std::get<int64_t>(declared) == size;
  };
  return port.dtype.value_or(tensor.dtype()) == tensor.dtype() &&
         (!port.dimensions || std::ranges::equal(*port.dimensions, tensor.shape(), agrees));
}

class Importer {
public:
  Importer(const Model& model, const StateRoles& states, NoteSink note)
      : model_(model), states_(states), note_(std::move(note)) {}

  Module run(const Dims& dims) {
    for (const op::Input& input : fixInputs(model_, dims, note_))
      nodes_.define(input.name, root_.input(input.name, input.type.shape, input.type.dtype));
    for (const auto& [name, array] : model_.initialisers)
      nodes_.define(name,
                    states_.contains(name)
                        ? root_.adopt(name, {{array}, states_.at(name) == StateRole::Parameter})
                        : (root_ / name).constant(array));
    nodes_.import(model_.operations);
    if (model_.outputs.empty())
      fail("the model has no outputs");
    for (const Port& port : model_.outputs)
      addOutput(port);
    Module module = builder_.finish();
    module.metadata = model_.metadata;
    return module;
  }

private:
  void addOutput(const Port& port) {
    const Results& value = nodes_.lookUp(port.name);
    if (value.isSequence)
      fail("output '{}' is a sequence, which is not supported", port.name);
    const Tensor& tensor = value.tensors[0];
    if (!agreesWithDeclaration(port, tensor))
      note_(fmt::format("output '{}' is {}, which is not what the file declares", port.name,
                        toString(tensor.value()->type)));
    root_.output(port.name, tensor);
  }

  const Model& model_;
  const StateRoles& states_;
  NoteSink note_;
  dsl::Builder builder_;
  dsl::Scope root_ = builder_.entry();
  NodeImporter nodes_{root_, model_.opset};
};

void sizeInputs(Model& model, const InputSizer& sizeInput) {
  for (Port& port : model.inputs) {
    if (model.initialisers.contains(port.name) || !port.dimensions)
      continue;
    Shape shape;
    for (const Dimension& dimension : *port.dimensions)
      shape.push_back(std::holds_alternative<int64_t>(dimension) ? get<int64_t>(dimension) : 0);
    shape = sizeInput(port.name, shape);
    port.dimensions.emplace(shape.begin(), shape.end());
  }
}

} // namespace
} // namespace graft::onnx

namespace graft {

Module importOnnx(const std::filesystem::path& file, const Dims& dims, const NoteSink& note) {
  try {
    // Notes wait for success, so that a refusal is the only message.
    std::vector<std::string> notes;
    Module module = onnx::Importer(onnx::readModel(file), {}, [&](const std::string& text) {
                      notes.push_back(text);
                    }).run(dims);
    if (note)
      std::ranges::for_each(notes, note);
    return module;
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

Module importTrainableOnnx(const std::filesystem::path& file, const InputSizer& sizeInput) {
  try {
    onnx::Model model = onnx::readModel(file);
    onnx::sizeInputs(model, sizeInput);
    const onnx::StateRoles states = onnx::makeTrainable(model);
    // The only note left would compare the outputs with sizes that no longer hold.
    return onnx::Importer(model, states, [](const std::string&) {}).run({});
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

} // namespace graft
