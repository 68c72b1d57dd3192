#pragma once

#include "codegen/cpu/memory.h"
#include "codegen/cpu/tile_emitter.h"

// Accesses at positions that data decides. `positions` has one for each lane of the vector. Lanes
// that share a position move as a vector, and others one by one.

namespace graft::cpu {

Lanes loadLookedUp(const StageContext& context, const Expression& expression, const Access& access,
                   const Vector& vector, const Lanes& positions);

/// To the stage's target.
void storeLookedUp(const StageContext& context, const Vector& vector, const Lanes& positions,
                   const Lanes& value);

} // namespace graft::cpu
