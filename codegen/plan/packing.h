#pragma once

#include "codegen/plan/vector_form.h"

namespace graft {

/// Rearranges the operands of contractions so that each vector is contiguous and follows the last:
/// now for a constant, and by a new stage for anything else. Blocks are one vector of `variant`
/// wide, which suits any register tile and any narrower variant.
///
/// Returns the form of each stage of the resulting program.
std::vector<VectorForm> vectoriseAndPack(Program& program, const Variant& variant);

} // namespace graft
