#include "frontend/onnx/call.h"

#include <algorithm>

namespace graft::onnx {

Call::Call(const Operation& operation, int64_t opset, dsl::Scope scope,
           std::vector<const Results*> inputs, Constants& constants,
           SubgraphImporter importSubgraph)
    : operation_(operation), opset_(opset), scope_(std::move(scope)), inputs_(std::move(inputs)),
      constants_(constants), importSubgraph_(std::move(importSubgraph)) {}

void Call::checkMagnitudes(std::string_view name, const Ints& values) {
  for (const int64_t value : values)
    if (value < -maxElements || value > maxElements)
      fail("attribute '{}' holds {}, which is past the limit of {}", name, value, maxElements);
}

const Results& Call::argument(size_t index, bool isSequence) {
  if (!hasInput(index))
    fail("input {} is missing", index);
  if (inputs_[index]->isSequence != isSequence)
    fail("input '{}' must be a {}", operation_.inputs[index], isSequence ? "sequence" : "tensor");
  readInputs_.insert(index);
  return *inputs_[index];
}

Tensor Call::input(size_t index) { return argument(index, false).tensors[0].in(scope_); }

Tensors Call::sequence(size_t index) { return argument(index, true).tensors; }

std::optional<Tensor> Call::optionalInput(size_t index) {
  return hasInput(index) ? std::optional(input(index)) : std::nullopt;
}

Tensor Call::inputOfRank(size_t index, int64_t rank) {
  Tensor tensor = input(index);
  if (tensor.rank() != rank)
    fail("input '{}' is {}, but must have {} axes", operation_.inputs[index],
         toString(tensor.shape()), rank);
  return tensor;
}

Tensor Call::inputOfShape(size_t index, const Shape& shape) {
  Tensor tensor = input(index);
  if (tensor.shape() != shape)
    fail("input '{}' is {}, but must be {}", operation_.inputs[index], toString(tensor.shape()),
         toString(shape));
  return tensor;
}

Tensors Call::allInputs(size_t first) {
  Tensors tensors;
  // Only a list that follows other inputs may be empty.
  for (size_t index = first; index < std::max<size_t>(inputs_.size(), 1); ++index)
    tensors.push_back(input(index));
  return tensors;
}

Array Call::constant(size_t index) {
  const Array* value = known(input(index));
  if (value == nullptr)
    fail("input '{}' depends on the model's inputs, but must be known when compiling",
         operation_.inputs[index]);
  return *value;
}

Ints Call::integers(size_t index) {
  const Array value = constant(index);
  if (isFloat(value.dtype()))
    fail("input '{}' must hold integers", operation_.inputs[index]);
  return value.integers();
}

int64_t Call::oneInteger(size_t index) {
  const Ints values = integers(index);
  if (values.size() != 1)
    fail("input '{}' must hold one integer, not {}", operation_.inputs[index], values.size());
  return values[0];
}

DType Call::elementType(std::string_view name, DType absent) {
  const int64_t code = integer(name, 0);
  return code == 0 ? absent : supportedDType(code);
}

std::optional<Ints> Call::list(std::string_view attribute, size_t index, int64_t moved) {
  if (opset_ < moved)
    return find<Ints>(attribute);
  return hasInput(index) ? std::optional(integers(index)) : std::nullopt;
}

std::string_view Call::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) {
  const std::string text = find<std::string>(name).value_or(std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, text);
  if (found == choices.end())
    fail("{} '{}' is not supported", name, text);
  return *found;
}

void Call::refuseUnread() const {
  for (const auto& [name, value] : operation_.attributes)
    if (!readAttributes_.contains(name))
      fail("attribute '{}' is not supported here, in opset {}", name, opset_);
  for (size_t index = 0; index < inputs_.size(); ++index)
    if (hasInput(index) && !readInputs_.contains(index))
      fail("input {} ('{}') is not supported here, in opset {}", index, operation_.inputs[index],
           opset_);
}

void checkUnrolledSteps(int64_t steps) {
  constexpr int64_t mostSteps = 10'000;
  if (steps > mostSteps)
    fail("it has more than {} steps, which is the limit for unrolling", mostSteps);
}

} // namespace graft::onnx
