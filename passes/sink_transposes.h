#pragma once

#include "compiler/rewrite.h"

namespace graft {

/// f(channels_last(x), c) -> channels_last(f(x, channels_first(c)))
///
/// A model from TensorFlow has a transpose on each side of every convolution. Moved on past the ops
/// between, the two meet and cancel, and the fusions see the graph that they know.
Value* sinkTranspose(const Node& node, Rewriter& rewriter);

} // namespace graft
