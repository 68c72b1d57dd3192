#pragma once

#include "passes/term.h"

namespace graft {

/// Of the table, which has `shape`.
Term gatherGradient(const op::Gather& gather, const Shape& shape, Term positions, Term dy);

/// Of x for an `index` of 0, and otherwise of the updates. Not for products.
Term scatterGradient(const Node& scatter, size_t index, Term dy, Rewriter& rewriter);

} // namespace graft
