#pragma once

#include "codegen/link/image.h"
#include "compiler/graph.h"

namespace graft {

/// A program that compares a CUDA library with the reference interpreter, and times it.
struct SelfCheck {
  std::string source; ///< `NAME_check.cu`.
  std::string data;   ///< `NAME.check`: inputs and expected outputs.
};

/// `reference` is the model that `image` was compiled from.
SelfCheck makeSelfCheck(const LibraryImage& image, Module reference);

} // namespace graft
