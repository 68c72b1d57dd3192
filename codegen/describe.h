#pragma once

#include "codegen/stages/stage.h"
#include "codegen/trace.h"
#include "compiler/graph.h"

namespace graft {

/// As people speak of layers: `pointwise`, `depthwise5x5/2`.
std::string layerName(const Node& node);

/// What a profile says about a fused op. Leaves its steps for the caller to fill in.
LibraryImage::Kernel describeKernel(const Node& fused, const Program& program);

bool multipliesBytes(const Node& fused);
Work workOf(Program program, const Target& target);

} // namespace graft
