#pragma once

#include "compiler/graph.h"

// What must hold before a batch may be run in parts. Each check refuses a node by name.

namespace graft {

/// Follows `batch` samples through every view and op, wherever these put them. They come on axis 0
/// of the inputs whose `sampleBytes` are not 0, and must leave on axis 0 of the outputs.
void checkSamplesStayApart(const Graph& graph, int64_t batch, const Ints& sampleBytes);

/// Finds a number, such as the batch's size, that `graph` computes with and `other` does not.
void checkSameNumbers(const Graph& graph, const Graph& other);

} // namespace graft
