#pragma once

#include "frontend/onnx/call.h"

namespace graft::onnx {

/// What a node's attributes say of convolving its first input with `weights`.
op::Conv convolutionOf(Call& call, const Tensor& weights);
/// The same, of pooling it.
dsl::Pool poolOf(Call& call);

} // namespace graft::onnx
