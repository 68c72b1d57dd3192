#pragma once

#include "codegen/cpu/memory.h"
#include "codegen/cpu/tile_emitter.h"

namespace graft::cpu {

/// The value of an expression for several vectors, laid end to end. `reduced` has each one's sum.
Lanes emitExpression(const StageContext& context, const Expression& expression,
                     const std::vector<Vector>& vectors, const std::vector<Lanes>& reduced = {});

/// Computes the stage's value for each vector, and stores it. Interleaved vectors come a
/// group at a time.
void emitResults(const StageContext& context, const std::vector<Vector>& vectors,
                 const std::vector<Lanes>& reduced);

} // namespace graft::cpu
