#pragma once

#include "compiler/graph.h"

namespace graft {

/// The graph on the first two or three samples of its batch, or the first alone. Repeat each of its
/// inputs to fill the original's, and the original's outputs are its outputs, repeated likewise.
/// Nothing if the batch is that small already, or if samples may affect each other or a state.
std::optional<Graph> withFewerSamples(const Graph& graph);

} // namespace graft
