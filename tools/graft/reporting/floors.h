#pragma once

#include "codegen/trace.h"
#include "tools/graft/pages/model_view.h"

namespace graft {

/// Gives each kernel of a model that has been timed the least time that this machine could take
/// over it. `factors` is the type that the kernels multiply, unless they multiply bytes.
void addFloors(ModelView& model, const EntryTrace& trace, const Variant& variant, DType factors);

} // namespace graft
