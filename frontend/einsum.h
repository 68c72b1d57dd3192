#pragma once

#include "frontend/builder.h"

namespace graft::dsl {

/// As in NumPy: `einsum("bij,bjk->bik", {a, b})`. The operands are multiplied from left to right.
Tensor einsum(std::string equation, const Tensors& operands);

} // namespace graft::dsl
