#pragma once

#include "codegen/stages/stage.h"
#include "codegen/target.h"

// A processor's dot product takes a *word* from each factor for every 32-bit sum: four bytes or two
// halves, which must be neighbouring terms.

namespace graft {

/// 1 unless the stage is a contraction of narrow factors.
int64_t termsInWord(const Stage& stage);

/// The dimension of an access's buffer that is cut into words, if there is one.
std::optional<size_t> dimensionInWords(const Buffer& buffer);
/// The axes that move an access along that dimension.
std::vector<Affine::Term> axesInWords(const Buffer& buffer, const Access& access);
bool movesInWords(const Buffer& buffer, const Access& access, size_t axis);

/// Whether a processor gains by multiplying this stage's single-precision factors in `precision`.
bool suitsHalves(const Program& program, const Stage& stage, DType precision,
                 const Variant& variant);

/// Asks for such factors in `precision`, and puts terms side by side where they lie apart and no
/// packing would move them: along the rows under a depthwise window, or of a weight's gradient.
void arrangeWords(Program& program, DType precision, const Variant& variant);

} // namespace graft
