#pragma once

#include "frontend/views.h"

// Reading and writing at places that data decides. Indices are what a model gives: integers of any
// type, which are checked. Positions are `i32`, and are clamped to their axis.

namespace graft::dsl {

/// A negative index counts from the end. One that is out of range makes the call fail.
Tensor positionsOf(const Tensor& indices, int64_t size);
/// The same, where a negative index is out of range too.
Tensor naturalPositionsOf(const Tensor& indices, int64_t size);

/// `x[i, positions[i, j, k], k]`, for an axis of 1. The ranks agree, and the other axes broadcast.
Tensor gatherAt(const Tensor& x, int64_t axis, const Tensor& positions);
/// `x`, with each update joined to the element that `gatherAt` would take it from, in their order
/// along the axis. The positions broadcast to the updates.
Tensor scatterAt(const Tensor& x, int64_t axis, const Tensor& positions, const Tensor& updates,
                 op::Combiner combiner = op::Combiner::Replace);

/// The slices of `x` at `indices`, whose axes take the place of `axis`: an embedding's lookup.
Tensor gather(const Tensor& x, int64_t axis, const Tensor& indices);

} // namespace graft::dsl
