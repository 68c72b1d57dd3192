#pragma once

#include "compiler/rewrite.h"

namespace graft {

/// conv(x, v) + conv(x, w) -> conv(x, v + w), where one window lies inside the other. Either branch
/// may have a bias, and one may be only a scale on x, as in RepVGG and MobileOne.
Value* mergeBranches(const Node& node, Rewriter& rewriter);

} // namespace graft
