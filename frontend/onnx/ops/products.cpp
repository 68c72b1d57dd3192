#include "frontend/arranging.h"
#include "frontend/einsum.h"
#include "frontend/indexing.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Results importMatMul(Call& call) { return matmul(call.input(0), call.input(1)); }

Results importGemm(Call& call) {
  const auto oriented = [&](const Tensor& x, std::string_view transposed) {
    return call.flag(transposed) && x.rank() > 1 ? transpose(x) : x;
  };
  const Tensor a = oriented(call.opset() < 29 ? call.inputOfRank(0, 2) : call.input(0), "transA"),
               b = oriented(call.inputOfRank(1, 2), "transB");
  const Tensor y = scaled(matmul(a, b), call.real("alpha", 1));
  const double beta = call.real("beta", 1);
  if (!call.hasInput(2))
    return y;
  const Tensor c = within(y, call.input(2));
  return beta == 0 ? y : y + scaled(c, beta);
}

Results importGroupedMatMul(Call& call) {
  const Tensor x = widened(call.inputOfRank(0, 2)), given = widened(call.inputOfRank(1, 3));
  const Tensor weights = call.flag("transB") ? transpose(given) : given;
  const int64_t rows = x.size(0), groups = weights.size(0), width = weights.size(2);
  const int64_t choices = call.inputOfRank(2, 2).size(1);
  const Tensor chosen = naturalPositionsOf(call.inputOfShape(2, {rows, choices}), groups);
  // With many rows, multiplying by every group is quicker than copying a matrix for each choice.
  Tensor y = rows * choices < groups
                 ? squeeze(matmul(unsqueeze(x, {1, 2}), gather(weights, 0, chosen)), {2})
                 : gatherAt(transpose(matmul(x, weights), 0, 1), 1, unsqueeze(chosen, {2}));
  if (call.hasInput(3))
    y = y + gather(widened(call.inputOfShape(3, {groups, width})), 0, chosen);
  return cast(y, call.input(0).dtype());
}

Results importEinsum(Call& call) {
  return dsl::einsum(call.required<std::string>("equation"), call.allInputs());
}

} // namespace

OpTable productOps() {
  return {
      {"Einsum", importEinsum},
      {"Gemm", importGemm},
      {"GroupedMatMul", importGroupedMatMul},
      {"MatMul", importMatMul},
  };
}

} // namespace graft::onnx
