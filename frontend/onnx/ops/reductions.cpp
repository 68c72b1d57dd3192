#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

/// `Moved` is the opset in which the axes became an input.
template <Tensor (*Function)(const Tensor&, const Ints&), int64_t Moved = 18>
Results reduction(Call& call) {
  const Tensor x = call.input(0);
  Ints axes = call.list("axes", 1, Moved).value_or(Ints{});
  const bool emptyMeansNone = call.opset() >= Moved && call.flag("noop_with_empty_axes");
  if (axes.empty() && !emptyMeansNone)
    axes = firstAxes(x.rank());
  const Tensor y = Function(x, axes);
  return call.flag("keepdims", true) ? y : squeeze(y, axes);
}

/// For a reduction with steps that integers lack, and that could overflow a 16-bit float.
template <Tensor (*Function)(const Tensor&, const Ints&)>
Tensor inReals(const Tensor& x, const Ints& axes) {
  return cast(Function(isFloat(x.dtype()) ? widened(x) : cast(x, DType::F64), axes), x.dtype());
}

Tensor sumOfSquares(const Tensor& x, const Ints& axes) { return sum(x * x, axes); }
Tensor normL1(const Tensor& x, const Ints& axes) { return sum(abs(x), axes); }
Tensor normL2(const Tensor& x, const Ints& axes) { return sqrt(sumOfSquares(x, axes)); }
Tensor logOfSum(const Tensor& x, const Ints& axes) { return log(sum(x, axes)); }

Results importGlobalAveragePool(Call& call) { return globalAveragePool(call.input(0)); }

Results importGlobalMaxPool(Call& call) {
  const Tensor x = call.input(0);
  return largest(x, axesFrom(x, 2));
}

Results importGlobalLpPool(Call& call) {
  const Tensor x = call.input(0);
  const int64_t order = call.integer("p", 2);
  return cast(root(sum(magnitudeToThe(widened(x), order), axesFrom(x, 2)), order), x.dtype());
}

} // namespace

OpTable reductionOps() {
  return {
      {"GlobalAveragePool", importGlobalAveragePool},
      {"GlobalLpPool", importGlobalLpPool},
      {"GlobalMaxPool", importGlobalMaxPool},
      {"ReduceL1", reduction<normL1>},
      {"ReduceL2", reduction<inReals<normL2>>},
      {"ReduceLogSum", reduction<inReals<logOfSum>>},
      {"ReduceLogSumExp", reduction<inReals<dsl::logSumExp>>},
      {"ReduceMax", reduction<dsl::largest>},
      {"ReduceMean", reduction<dsl::mean>},
      {"ReduceMin", reduction<dsl::smallest>},
      {"ReduceProd", reduction<dsl::product>},
      {"ReduceSum", reduction<dsl::sum, 13>},
      {"ReduceSumSquare", reduction<sumOfSquares>},
  };
}

} // namespace graft::onnx
