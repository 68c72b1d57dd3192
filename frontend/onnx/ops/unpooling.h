#pragma once

#include "frontend/onnx/call.h"

namespace graft::onnx {

/// MaxPool's second output: where in the flattened `x` each of the `maxima` is, or the first of
/// equals. With `columnMajor`, the first spatial axis counts fastest.
Tensor indicesOfMaxima(const Tensor& x, const Tensor& maxima, const dsl::Pool& pool,
                       bool columnMajor);

} // namespace graft::onnx
