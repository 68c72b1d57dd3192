#pragma once

#include "tools/graft/pages/model_view.h"
#include "tools/graft/pages/page.h"

namespace graft {

/// The layers beside the kernels, each kernel level with the layers that went into it.
View graphView(const ModelView& model);
/// Why fusions declined, each with the layer that it speaks of.
View remarkViews(const ModelView& model);

} // namespace graft
