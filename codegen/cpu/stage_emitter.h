#pragma once

#include "codegen/cpu/builder.h"
#include "codegen/plan/plan.h"

namespace graft::cpu {

/// A run of a buffer's elements to bring into the cache.
struct Fetch {
  size_t buffer;
  Lanes start;
  int64_t length;
};

/// The part of a stage to compute.
struct Region {
  Index starts;
  Box box;
  /// Of the box's dynamic axis, in the place of its start and extent.
  Lanes first, end;
  /// For a stage that accumulates: which partial result this is, and whether it begins here.
  Affine strip;
  std::optional<Lanes> startsStrip;
  std::vector<Fetch> fetches;
};

/// The loops over a region's register tiles, with the borders and tails peeled off.
void emitStage(Builder& builder, const Nest& nest, size_t number, const Region& region,
               const Variant& variant);

} // namespace graft::cpu
