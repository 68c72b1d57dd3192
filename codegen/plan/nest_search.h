#pragma once

#include "codegen/plan/partition.h"
#include "codegen/plan/plan.h"

namespace graft {

/// Divides the stages into the nests that a model of the target's arithmetic, caches and threads
/// finds fastest.
std::vector<NestChoice> chooseNests(const Program& program, const std::vector<VectorForm>& forms,
                                    const Target& target);

} // namespace graft
