#pragma once

#include "frontend/indexing.h"

namespace graft::dsl {

enum class Extreme : uint8_t { Largest, Smallest };

/// The positions of the `k` most extreme elements along an axis, for `gatherAt`, with the most
/// extreme first. Of equals the earlier comes first, and NaN counts as the most extreme infinity.
Tensor topPositions(const Tensor& x, int64_t axis, int64_t k, Extreme extreme = Extreme::Largest);

} // namespace graft::dsl
