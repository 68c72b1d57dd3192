#pragma once

#include "compiler/constants.h"
#include "frontend/layers.h"
#include "frontend/onnx/model.h"
#include "runtime/error.h"

#include <functional>
#include <set>

namespace graft::onnx {

using dsl::Tensor, dsl::Tensors;

/// What an op gives: a tensor for each output, or one sequence of tensors.
struct Results {
  Results(const Tensor& tensor) : tensors{tensor} {}
  Results(Tensors tensors, bool isSequence = false)
      : tensors(std::move(tensors)), isSequence(isSequence) {}

  Tensors tensors;
  bool isSequence = false;
};

/// Adds a subgraph's nodes for these inputs, and gives its outputs.
using SubgraphImporter = std::function<Tensors(const Subgraph&, const Tensors&)>;

/// One ONNX node, as an op's function sees it. It records what the function asked for, so that an
/// attribute or input which the function does not know is refused and never ignored.
class Call {
public:
  /// `inputs` holds null for each one that is left out.
  Call(const Operation& operation, int64_t opset, dsl::Scope scope,
       std::vector<const Results*> inputs, Constants& constants, SubgraphImporter importSubgraph);

  int64_t opset() const { return opset_; }
  const dsl::Scope& scope() const { return scope_; }
  int64_t outputCount() const { return std::ssize(operation_.outputs); }
  bool hasOutput(int64_t index) const {
    return index < outputCount() && !operation_.outputs[index].empty();
  }
  size_t inputCount() const { return inputs_.size(); }

  bool hasInput(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  Tensor input(size_t index);
  std::optional<Tensor> optionalInput(size_t index);
  /// Refuses another rank.
  Tensor inputOfRank(size_t index, int64_t rank);
  /// Refuses another shape.
  Tensor inputOfShape(size_t index, const Shape& shape);
  Tensors allInputs(size_t first = 0);
  Tensors sequence(size_t index);
  /// An input that must hold one element, with rank 0.
  Tensor scalarInput(size_t index) { return reshape(input(index), {}); }
  /// The value of an input that must be known when compiling.
  Array constant(size_t index);
  Ints integers(size_t index);
  /// The same, of an input with one element.
  int64_t oneInteger(size_t index);
  /// Null if the tensor depends on the model's inputs.
  const Array* known(const Tensor& tensor) { return constants_.evaluate(tensor.value()); }
  /// A list that was an attribute before opset `moved`, and has been an input since.
  std::optional<Ints> list(std::string_view attribute, size_t index, int64_t moved);

  /// Most integer attributes are sizes, axes or flags. Within `maxElements`, no op's sums overflow.
  template <typename Kind>
  std::optional<Kind> find(std::string_view name) {
    std::optional<Kind> value = findUnbounded<Kind>(name);
    if constexpr (std::is_same_v<Kind, int64_t> || std::is_same_v<Kind, Ints>)
      if (value)
        checkMagnitudes(name, Ints{*value});
    return value;
  }
  /// For integers that are data, or that the op clamps.
  template <typename Kind>
  std::optional<Kind> findUnbounded(std::string_view name) {
    const auto found = operation_.attributes.find(name);
    if (found == operation_.attributes.end())
      return std::nullopt;
    readAttributes_.insert(found->first);
    if (!std::holds_alternative<Kind>(found->second))
      fail("attribute '{}' has the wrong type", name);
    return std::get<Kind>(found->second);
  }
  template <typename Kind>
  Kind required(std::string_view name) {
    if (std::optional<Kind> value = find<Kind>(name))
      return *std::move(value);
    fail("attribute '{}' is missing", name);
  }
  int64_t integer(std::string_view name, int64_t absent) {
    return find<int64_t>(name).value_or(absent);
  }
  bool flag(std::string_view name, bool absent = false) {
    return integer(name, absent ? 1 : 0) != 0;
  }
  double real(std::string_view name, double absent) { return find<double>(name).value_or(absent); }
  /// Empty when absent.
  Ints ints(std::string_view name) { return find<Ints>(name).value_or(Ints{}); }
  /// Refuses any other text than `choices`. The first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  /// An attribute that names an element type, where 0 is as good as none.
  DType elementType(std::string_view name, DType absent);
  /// Imports the subgraph in an attribute, once for each call.
  Tensors run(std::string_view attribute, const Tensors& inputs) {
    return importSubgraph_(*required<SubgraphPointer>(attribute), inputs);
  }
  /// For an attribute that cannot change the result of the forms that are supported.
  void ignore(std::string_view name) { readAttributes_.emplace(name); }

  void refuseUnread() const;

private:
  static void checkMagnitudes(std::string_view name, const Ints& values);
  const Results& argument(size_t index, bool isSequence);

  const Operation& operation_;
  int64_t opset_;
  dsl::Scope scope_;
  std::vector<const Results*> inputs_;
  Constants& constants_;
  SubgraphImporter importSubgraph_;
  std::set<std::string> readAttributes_;
  std::set<size_t> readInputs_;
};

/// Generated code has no loops over steps, so each step becomes nodes. Refuses too many.
void checkUnrolledSteps(int64_t steps);

/// Each ONNX op type, and the function that writes it in the DSL.
using OpTable = std::map<std::string_view, Results (*)(Call&)>;

template <Tensor (*Function)(const Tensor&)>
Results unary(Call& call) {
  return Function(call.input(0));
}

OpTable activationOps();
OpTable attentionOps();
OpTable constantOps();
OpTable controlOps();
OpTable elementwiseOps();
OpTable indexingOps();
OpTable lossOps();
OpTable ngramOps();
OpTable normOps();
OpTable orderedOps();
OpTable packingOps();
OpTable positionOps();
OpTable productOps();
OpTable qlinearOps();
OpTable quantisedOps();
OpTable recurrentOps();
OpTable reductionOps();
OpTable resizeOps();
OpTable rotaryOps();
OpTable samplingOps();
OpTable signalOps();
OpTable unpoolingOps();
OpTable viewOps();
OpTable windowOps();

} // namespace graft::onnx
