#pragma once

#include "tools/graft/pages/model_view.h"

namespace graft {

std::string modelPage(const ModelView& model);

} // namespace graft
