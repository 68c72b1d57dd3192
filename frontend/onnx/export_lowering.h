#pragma once

#include "compiler/graph.h"

namespace graft::onnx {

/// An equal graph in which each node has a counterpart in ONNX, for its element type.
Graph lowerForExport(const Graph& graph);

} // namespace graft::onnx
