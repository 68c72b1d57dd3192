#pragma once

#include "compiler/trial.h"

// Finds where a wrong output began. Each function gives a phrase for a message.

namespace graft {

/// The tensor that first holds the NaN or infinity which reaches this output of the reference.
std::string findNonFiniteOrigin(const Module& module, const Calls& calls, Place place);

/// Compiles a module and makes the calls.
using Compiled = std::function<Results(const Module&, const Calls&)>;

/// A tensor that parts from the reference although all that it is computed from agree. It is found
/// by bisection: the graph is cut at a tensor, which becomes its output, and compiled.
std::string findFirstMismatch(const Module& module, const Calls& calls, Place place,
                              double tolerance, const Compiled& compiled);

} // namespace graft
