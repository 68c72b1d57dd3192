#include "frontend/arranging.h"
#include "frontend/onnx/call.h"

#include <algorithm>

// Branches are chosen and loops unrolled when compiling.

namespace graft::onnx {
namespace {

Results importIf(Call& call) {
  call.ignore("then_branch");
  call.ignore("else_branch");
  return call.run(call.oneInteger(0) != 0 ? "then_branch" : "else_branch", {});
}

/// The values that a loop carries from step to step, and those that it collects.
class Steps {
public:
  explicit Steps(Tensors initial) : carried_(std::move(initial)) {}

  const Tensors& carried() const { return carried_; }
  int64_t count() const { return count_; }

  /// Takes a step's outputs: the carried values, and then the collected ones.
  void add(std::span<const Tensor> outputs) {
    if (outputs.size() < carried_.size())
      fail("its body has too few outputs for {} carried values", carried_.size());
    std::ranges::copy(outputs.first(carried_.size()), carried_.begin());
    collected_.resize(outputs.size() - carried_.size());
    for (size_t index = 0; index < collected_.size(); ++index)
      collected_[index].push_back(outputs[carried_.size() + index]);
    checkUnrolledSteps(++count_);
  }

  /// Each list has a number for each collected value, or none to mean zeros.
  Tensors results(const Call& call, const Ints& axes = {}, const Ints& reversed = {}) const {
    if (count_ == 0 && call.outputCount() > std::ssize(carried_))
      fail("it has no steps, so the shapes of its scan outputs are unknown");
    Tensors results = carried_;
    for (size_t index = 0; index < collected_.size(); ++index) {
      const int64_t axis = entryOf(axes, index, collected_.size());
      Tensors parts = collected_[index];
      if (entryOf(reversed, index, collected_.size()) != 0)
        std::ranges::reverse(parts);
      results.push_back(stack(parts, axis));
    }
    return results;
  }

  static int64_t entryOf(const Ints& list, size_t index, size_t count) {
    if (!list.empty() && list.size() != count)
      fail("{} does not have an entry for each of {} tensors", toString(list), count);
    return list.empty() ? 0 : list[index];
  }

private:
  Tensors carried_;
  std::vector<Tensors> collected_;
  int64_t count_ = 0;
};

bool holds(Call& call, const Tensor& condition) {
  const Array* value = call.known(condition);
  if (value == nullptr)
    fail("its condition depends on the model's inputs, but must be known when compiling");
  return value->reshaped({}).integers()[0] != 0;
}

Results importLoop(Call& call) {
  const int64_t trips = call.hasInput(0) ? call.oneInteger(0) : INT64_MAX;
  Tensor condition = call.optionalInput(1).value_or(filled(call.scope(), DType::Bool, {}, 1));
  call.ignore("body");
  Steps steps(call.allInputs(2));
  // Without a first condition, the standard ignores those that the body gives.
  while (steps.count() < trips && (!call.hasInput(1) || holds(call, condition))) {
    Tensors inputs{call.scope().constant(Array::fromIntegers(DType::I64, {}, {steps.count()})),
                   condition};
    inputs.insert(inputs.end(), steps.carried().begin(), steps.carried().end());
    const Tensors outputs = call.run("body", inputs);
    if (outputs.empty())
      fail("its body gives no condition");
    condition = outputs[0];
    steps.add(std::span(outputs).subspan(1));
  }
  return steps.results(call);
}

Tensors scan(Call& call, const Tensors& operands, const Ints& axes, const Ints& reversed) {
  const auto count = call.required<int64_t>("num_scan_inputs");
  if (count < 1 || count > std::ssize(operands))
    fail("{} inputs do not hold {} to scan", operands.size(), count);
  const Tensors scanned(operands.end() - count, operands.end());
  const int64_t length = scanned[0].size(Steps::entryOf(axes, 0, count));
  checkUnrolledSteps(length);
  call.ignore("body");
  Steps steps({operands.begin(), operands.end() - count});
  for (int64_t step = 0; step < length; ++step) {
    Tensors inputs = steps.carried();
    for (size_t index = 0; index < scanned.size(); ++index) {
      const int64_t axis = Steps::entryOf(axes, index, count);
      if (scanned[index].size(axis) != length)
        fail("the inputs that it scans differ in length");
      const bool backwards = Steps::entryOf(reversed, index, count) != 0;
      inputs.push_back(elementAt(scanned[index], axis, backwards ? length - 1 - step : step));
    }
    steps.add(call.run("body", inputs));
  }
  return steps.results(call, call.ints("scan_output_axes"), call.ints("scan_output_directions"));
}

Results importScan(Call& call) {
  if (call.opset() >= 9)
    return scan(call, call.allInputs(), call.ints("scan_input_axes"),
                call.ints("scan_input_directions"));
  // In opset 8 each tensor has a batch axis, and the lengths come first.
  const Tensors batched = call.allInputs(1);
  Steps samples({});
  while (!batched.empty() && samples.count() < batched[0].size(0)) {
    Tensors operands;
    for (const Tensor& x : batched)
      operands.push_back(elementAt(x, 0, samples.count()));
    samples.add(scan(call, operands, {}, call.ints("directions")));
  }
  return samples.results(call);
}

// A tensor may stand where an optional is expected.
Results importOptionalGetElement(Call& call) { return call.input(0); }

Results importOptionalHasElement(Call& call) {
  return filled(call.scope(), DType::Bool, {}, call.optionalInput(0) ? 1 : 0);
}

} // namespace

OpTable controlOps() {
  return {
      {"If", importIf},
      {"Loop", importLoop},
      {"OptionalGetElement", importOptionalGetElement},
      {"OptionalHasElement", importOptionalHasElement},
      {"Scan", importScan},
  };
}

} // namespace graft::onnx
