#pragma once

#include "codegen/cpu/lanes.h"
#include "codegen/stages/stage.h"

namespace graft::cpu {

/// Operation `number` computed whole, if it ends a GELU or a SiLU in any spelling and the processor
/// has a shorter way than its parts. `values` has the operations before it.
std::optional<Lanes> wholeActivation(const Expression& expression, size_t number,
                                     const std::vector<Lanes>& values);

} // namespace graft::cpu
