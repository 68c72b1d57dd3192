#pragma once

#include "compiler/graph.h"

namespace graft {

/// Axes before and after a reshape that hold the same elements. Axes of size 1 are left out.
struct AxisGroup {
  Ints from, to;
};

/// The finest such groups, outermost first.
std::vector<AxisGroup> reshapeGroups(const Shape& from, const Shape& to);

/// The step in memory along each axis of a value, which may be a view of a stored tensor. Nothing
/// if a reshape merges axes that do not lie end to end.
std::optional<Ints> stridesOf(const Value* value);

} // namespace graft
