#pragma once

#include "codegen/link/image.h"
#include "runtime/embedded/picture_input.h"

namespace graft {

/// What runtime/embedded/picture_exports.c needs of a library.
struct PictureCalls {
  GraftPreparation preparation;
  std::optional<size_t> entry; ///< Classifies one picture. Without it, pictures are only prepared.
  size_t inputOffset;          ///< Where the arena holds that entry's input.
  size_t arenaBytes, scratchBytes; ///< Enough for the kernels too.
};

/// Only a classifier for inference on a processor has them.
std::optional<PictureCalls> pictureCallsOf(const LibraryImage& image);

} // namespace graft
