#pragma once

#include "compiler/graph.h"
#include "frontend/dims.h"

namespace graft {

std::vector<std::string> builtinNames();

/// A classifier from `image` to `logits`, with untrained weights. `dims` may set `batch`, `height`,
/// `width` and `classes`.
Module buildBuiltin(std::string_view name, const Dims& dims = {});

} // namespace graft
