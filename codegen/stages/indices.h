#pragma once

#include "codegen/stages/stage.h"

#include <algorithm>

// Where a stage's indices lead.

namespace graft {

/// In elements from the start of a buffer without periods, leaving any lookup aside.
inline Affine addressOf(const Buffer& buffer, const Access& access) {
  Affine address;
  for (size_t d = 0; d < access.index.size(); ++d)
    address += access.index[d] * buffer.dimensions[d].stride;
  return address;
}

/// Whether the stage's axes, or one of its guards, keep an index from 0 up to `extent`.
inline bool staysWithin(const Stage& stage, const Affine& index, int64_t extent) {
  return stage.rangeOf(index).within(extent) ||
         std::ranges::any_of(stage.guards, [&](const Guard& guard) {
           return guard.index == index && guard.extent == extent;
         });
}

} // namespace graft
