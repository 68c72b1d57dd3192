#pragma once

#include "frontend/onnx/call.h"

// What ONNX's quantised ops share with those that ONNX Runtime's quantiser adds.

namespace graft::onnx {

/// One number, or a list with one for each position of `axis`, shaped to broadcast over `x`.
Tensor perTensorOrAxis(const Tensor& parameter, const Tensor& x, int64_t axis);
/// `scale` and `zero` broadcast over the first operand.
Tensor quantise(const Tensor& x, const Tensor& scale, const Tensor& zero);
Tensor dequantise(const Tensor& levels, const Tensor& scale, const std::optional<Tensor>& zero);

} // namespace graft::onnx
