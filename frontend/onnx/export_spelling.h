#pragma once

#include "frontend/onnx/export_draft.h"

namespace graft::onnx {

/// The ONNX node that gives a primitive's result. Whatever must come before it goes into `draft`.
Spelling spell(const Node& node, ModelDraft& draft);

} // namespace graft::onnx
