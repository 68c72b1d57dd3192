#pragma once

#include "runtime/embedded/picture_input.h"

/// What the compiler tells the picture calls. codegen/link/tables.cpp lays it out in this order.
struct GraftPictureTable {
  const char* const* labels;
  size_t classes;
  size_t multiLabel;
  size_t entry;       ///< The one that takes one picture, if the library has it.
  size_t inputOffset; ///< Of its input in the arena, beyond all that its kernels use.
  struct GraftPreparation preparation;
};
