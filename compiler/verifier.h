#pragma once

#include "compiler/graph.h"

namespace graft {

/// Refuses a module that breaks a rule of the IR, naming the node.
void verify(const Module& module);

} // namespace graft
