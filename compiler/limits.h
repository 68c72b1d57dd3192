#pragma once

#include "compiler/type.h"

// What keeps a small file from asking for unbounded time or memory. docs/onnx.md states them, with
// those of type.h.

namespace graft {

/// Primitives in one graph.
constexpr size_t maxGraphNodes = 1'000'000;

/// Of a constant that Graft works out, unlike one whose elements a file holds.
constexpr int64_t maxComputedElements = int64_t{1} << 27;

/// The number of elements. Refuses more than `maxComputedElements`.
int64_t computedElementCount(const Shape& shape);

} // namespace graft
