#pragma once

#include "codegen/link/image.h"
#include "codegen/plan/plan.h"
#include "compiler/graph.h"

namespace graft {

/// A library but for its machine code.
struct Assembly {
  LibraryImage image;
  /// One for each function that the image's steps name. Steps that do the same share one.
  std::vector<Nest> nests;
};

/// Plans each kernel of a module that has been through every pass, and gives each tensor its place
/// in the weights, the state, the arena or the caller's memory.
Assembly assemble(const Module& module, const Target& target);

} // namespace graft
