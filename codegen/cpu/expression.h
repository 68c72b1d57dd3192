#pragma once

#include "codegen/cpu/memory.h"
#include "codegen/cpu/tile_emitter.h"

namespace graft::cpu {

/// The value of an expression for several vectors, laid end to end. `reduced` has each one's sum.
Expr emitExpression(const StageContext& context, const Expression& expression,
                    const std::vector<Vector>& vectors, const std::vector<Expr>& reduced = {});

/// Computes the stage's value for each vector, and stores it. Interleaved vectors are neighbours.
void emitResults(const StageContext& context, const std::vector<Vector>& vectors,
                 const std::vector<Expr>& reduced);

} // namespace graft::cpu
