#pragma once

#include "tools/graft/pages/model_view.h"
#include "tools/graft/pages/page.h"

namespace graft {

/// The kernels' costs and, if they were timed, their times against their floors.
View kernelsView(const ModelView& model);

} // namespace graft
