#include "frontend/arranging.h"
#include "frontend/einsum.h"
#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Results importMatMul(Call& call) { return matmul(call.input(0), call.input(1)); }

Results importGemm(Call& call) {
  const auto matrix = [&](size_t index, std::string_view transposed) {
    const Tensor x = call.inputOfRank(index, 2);
    return call.flag(transposed) ? transpose(x) : x;
  };
  const Tensor a = matrix(0, "transA"), b = matrix(1, "transB");
  const Tensor y = scaled(matmul(a, b), call.real("alpha", 1));
  const double beta = call.real("beta", 1);
  if (!call.hasInput(2))
    return y;
  const Tensor c = within(y, call.input(2));
  return beta == 0 ? y : y + scaled(c, beta);
}

Results importEinsum(Call& call) {
  return dsl::einsum(call.required<std::string>("equation"), call.allInputs());
}

} // namespace

OpTable productOps() {
  return {{"Einsum", importEinsum}, {"Gemm", importGemm}, {"MatMul", importMatMul}};
}

} // namespace graft::onnx
