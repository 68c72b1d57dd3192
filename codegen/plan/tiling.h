#pragma once

#include "codegen/stages/stage.h"

#include <span>

namespace graft {

/// What one stage computes in tile t of a tiled dimension: its `axis` from `t * step` for `step`.
///
/// A stage that feeds a window runs `ahead` of that, and a thread's first tile also starts `behind`
/// it. What lies between is left from the tile before.
struct Span {
  size_t axis;
  int64_t step;
  int64_t ahead = 0, behind = 0;
  /// The stage reduces along the axis, so each tile gives it only a partial result.
  bool reduces = false;

  bool slides() const { return ahead > 0 || behind > 0; }
  /// How much of the axis is alive at once.
  int64_t reach() const { return behind + step + ahead; }
};

/// One dimension along which neighbouring stages can advance together.
struct TiledDimension {
  std::vector<Span> spans; ///< One for each stage.
  int64_t tiles;

  bool isReduced() const { return std::ranges::any_of(spans, &Span::reduces); }
};

/// The ways in which a run of stages can be cut into tiles that need nothing from each other but
/// the rows of a sliding window.
class Tileable {
public:
  explicit Tileable(const Program& program, std::span<const Stage> stages);

  size_t dimensions() const { return dimensions_.size(); }
  /// In the points of the stages that advance most slowly.
  int64_t extentOf(size_t dimension) const;
  /// Nothing if the stages would need different numbers of tiles.
  std::optional<TiledDimension> cut(size_t dimension, int64_t step) const;

private:
  /// A reader's axis walks along what a writer's axis stores: `scale * reader + window`.
  struct Link {
    size_t writerAxis, readerAxis;
    int64_t scale;
    Interval window;
  };
  struct Edge {
    size_t writer, reader;
    std::vector<Link> links;
  };
  using Axes = std::vector<size_t>; ///< One for each stage.

  static std::vector<Link> linksOf(const Buffer& buffer, const Stage& writer, const Stage& reader,
                                   const Access& load);
  static const Link* linkFor(const Edge& edge, const Axes& axes);
  std::optional<Axes> follow(size_t lastAxis) const;

  std::span<const Stage> stages_;
  std::vector<Edge> edges_;
  std::vector<Axes> dimensions_;
};

/// The dimension of its target along which a stage's axis stores, if that is all that indexes it.
std::optional<size_t> dimensionStored(const Stage& stage, size_t axis);

} // namespace graft
