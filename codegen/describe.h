#pragma once

#include "codegen/link/image.h"
#include "codegen/stages/stage.h"
#include "compiler/graph.h"

namespace graft {

/// What a profile says about a fused op. Leaves its steps for the caller to fill in.
LibraryImage::Kernel describeKernel(const Node& fused, const Program& program);

} // namespace graft
