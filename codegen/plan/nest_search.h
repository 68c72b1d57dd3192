#pragma once

#include "codegen/plan/plan.h"

namespace graft {

/// A run of a program's stages, and how to tile it.
struct NestChoice {
  size_t first, end;
  std::vector<TiledDimension> tiling;
  double cycles;
};

/// Divides the stages into the nests that a model of the target's arithmetic, caches and threads
/// finds fastest.
std::vector<NestChoice> chooseNests(const Program& program, const std::vector<VectorForm>& forms,
                                    const Target& target);

/// Whether only the stages from `first` to `end` touch a buffer, so that it can live in scratch.
bool isPrivate(const Program& program, size_t buffer, size_t first, size_t end);

} // namespace graft
