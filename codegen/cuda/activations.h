#pragma once

#include "codegen/stages/stage.h"

// Activations that the hardware has shorter ways for.

namespace graft::cuda {

/// For `x * min(max(u, 0), 1)` where u is `x * a + b`, as in hard swish: u. Saturating it is free,
/// and although that turns a NaN into 0, x then still is one.
std::optional<size_t> saturatedFactor(const Expression& expression, const Operation& product);

/// For an expression that ends in `max(x, 0)`: x.
std::optional<size_t> rectifiedOperand(const Expression& expression);

} // namespace graft::cuda
