#pragma once

#include "codegen/calibration/comparison.h"
#include "passes/quantised/inserting.h"

namespace graft {

/// An error, as `Quantised` gives it, at which a classifier keeps about 99% of its answers.
constexpr double harmlessError = 0.025;

/// Tries each layer in integers alone, and leaves in float those that lose the most for their cost.
/// `error` is that with all of them in integers.
std::vector<quantised::Choice> chooseLayers(Graph graph,
                                            const quantised::Observations& observations,
                                            const Comparison& comparison, double error);

} // namespace graft
