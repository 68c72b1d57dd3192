#pragma once

#include "codegen/stages/stage.h"

#include <map>

namespace graft::cuda {

/// The part of one axis that a block computes: `extent` points from `tile * step - behind`.
struct Placement {
  int64_t extent;
  std::optional<size_t> dimension; ///< Which tile number that is. With none, the axis is whole.
  int64_t step = 0, behind = 0;

  auto operator<=>(const Placement&) const = default;
};

using Placements = std::vector<Placement>;

/// A stage as one block sees it. Its axes count from the block's corner, and are followed by one
/// variable for each tile number, so an index is still affine and its alignment can be read off.
struct BlockStage {
  Stage stage;
  size_t ownAxes;
  /// A point that fails one of these lies off the edge of the tensor, and is not computed.
  std::vector<Guard> bounds;
  /// Such points are stored as zeros, so that a window can read them as its padding.
  bool storesZerosOutside = false;
  /// The axis along which a vector may be stored past the tensor's end, into padding that is a
  /// multiple of so many elements.
  std::optional<size_t> paddedAxis;
  int64_t padding = 1;
  bool hasNonFiniteFactor = false;
  /// The guards that are the first factor's own edges, along dimensions that blocks divide.
  std::vector<Guard> tiledEdges;

  /// The block's own axes that have more than one point, but for an ordered one.
  std::vector<size_t> axesThat(bool reduce) const;
  /// Whether loading zeros keeps every unwanted term out of the sum. It does for a product, unless
  /// a factor is infinite, or both are broadcast along the very axes that are guarded.
  bool zerosSuffice() const;
  /// Whether a factor in shared memory can do without a guard, if its writers store zeros outside.
  bool haloStandsFor(const Guard& guard, const Access& load) const;
  int64_t extentOf(size_t axis) const { return stage.axes[axis].extent; }
};

/// `tiles` is the count of each tile number. `windows` gives, for each dimension of each buffer in
/// shared memory, the part that is held there.
BlockStage seenFromBlock(const Program& program, const Stage& stage, const Placements& placements,
                         const Ints& tiles, const std::map<size_t, Placements>& windows = {});

/// Whether an access moves with all of a guard's own axes, and so is protected by it.
bool follows(const BlockStage& block, const Access& access, const Guard& guard);

} // namespace graft::cuda
