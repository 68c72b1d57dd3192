#pragma once

#include "codegen/cpu/prefetch.h"

namespace graft::cpu {

struct StageContext {
  Builder& builder;
  const Program& program;
  const Stage& stage;
  const VectorForm& form;
  const RegisterTile& tile;
  const Region& region;
  const Variant& variant;
  Prefetcher& prefetcher;
  /// What the sums start from, if not from nothing.
  std::optional<Access> start;

  /// Of a whole register tile.
  int64_t pointsAlong(size_t axis) const {
    return tile.unroll[axis] * form.widthAlong(axis, variant);
  }
  /// Whether a tile's points meet this guard differently. If so, each is settled when compiling.
  bool variesInTile(const Guard& guard) const {
    return std::ranges::any_of(guard.index.terms(), [&](const Affine::Term& term) {
      return !stage.axes[term.variable].reduces && pointsAlong(term.variable) > 1;
    });
  }
};

/// One register tile, from `starts` for `extents` points: its reduction, its epilogue and its
/// stores.
void emitTile(const StageContext& context, const Index& starts, const Ints& extents);

} // namespace graft::cpu
