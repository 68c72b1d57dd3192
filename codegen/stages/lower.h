#pragma once

#include "codegen/stages/stage.h"
#include "compiler/graph.h"

namespace graft {

/// The stages of a fused op whose tensors have their layouts. An elementwise op becomes part of the
/// stage that uses it, and a view becomes part of an index. Refuses an op that has no loops.
Program lowerToStages(const Node& fused);

} // namespace graft
