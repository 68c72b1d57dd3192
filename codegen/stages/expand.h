#pragma once

#include "compiler/graph.h"

namespace graft {

/// Spells out the ops that were kept whole for the fusions to match, leaving only elementwise ops,
/// views, concats and reductions.
void expandComposites(Graph& region);

} // namespace graft
