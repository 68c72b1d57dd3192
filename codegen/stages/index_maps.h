#pragma once

#include "codegen/stages/stage.h"
#include "compiler/graph.h"

namespace graft {

/// The loops of a reducing op: all that sets one apart from another.
struct ReductionLoops {
  Stage stage; ///< Its axes and guards.
  Index result;
  /// Where to read each operand; the term is their product. Empty if there are no terms.
  std::vector<Index> operands;
};

/// Together these compute each element of the node's result once.
std::vector<ReductionLoops> loopsOf(const Node& reduction);

/// Where a view reads its operand, for an index of its result.
Index indexThroughView(const Node& view, const Index& index);

/// Where an operand of `shape` is read when it is broadcast.
Index indexOfBroadcast(const Shape& shape, const Index& index);

} // namespace graft
