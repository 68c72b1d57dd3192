#pragma once

#include "tools/graft/pages/model_view.h"
#include "tools/graft/pages/page.h"

namespace graft {

/// The arena's blocks over the steps, and the sizes of the other kinds of memory.
View memoryView(const ModelView& model);

} // namespace graft
