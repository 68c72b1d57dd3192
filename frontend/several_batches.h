#pragma once

#include "compiler/graph.h"

#include <functional>

namespace graft {

/// One module with an entry for each of `sizes`, and for 1 if that is not among them. `build` gives
/// the model for one size. The first size's entry is `run`, and the others are `run_N`. Refuses a
/// model in which a sample's result could depend on the rest of its batch.
Module withBatchSizes(Ints sizes, const std::function<Module(int64_t size)>& build);

} // namespace graft
