#pragma once

#include "compiler/graph.h"

namespace graft {

/// A module of one entry that mixes the primitives, the same for a seed on every machine. On inputs
/// in [-1, 1) its values stay near 1, and no step turns a rounding error into a jump. Every fourth
/// seed has tensors large enough to be tiled.
Module randomModule(uint64_t seed);

} // namespace graft
