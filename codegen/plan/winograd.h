#pragma once

#include "codegen/stages/stage.h"

namespace graft {

/// Replaces each dense 3×3 convolution with constant weights by Winograd's F(2×2, 3×3) or F(4×4,
/// 3×3), where the products that it saves outweigh its transforms and its larger weights.
void useWinograd(Program& program, int64_t lanes);

} // namespace graft
