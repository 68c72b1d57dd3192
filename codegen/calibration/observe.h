#pragma once

#include "passes/quantised/inserting.h"

namespace graft {

/// Runs the calls, and notes what reaches each layer. Refuses values that are not finite.
quantised::Observations observeLayers(Graph graph, const std::vector<Arrays>& calls);

} // namespace graft
