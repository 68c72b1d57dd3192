#pragma once

#include "codegen/plan/vector_form.h"

namespace graft {

/// The part of a stage that one tile of a kernel computes.
struct Box {
  Ints extents;
  /// The axis whose extent is known only at run time, and so cannot be unrolled.
  std::optional<size_t> dynamicAxis;

  static Box whole(const Stage& stage);
  auto operator<=>(const Box&) const = default;
};

/// The results that are held in registers at once, and the loops around and inside them.
struct RegisterTile {
  /// For each axis, how many vectors (or points) one pass of its loop covers.
  Ints unroll;
  /// Outermost first: the axes of the result, then those that reduce.
  std::vector<size_t> resultLoops, reductionLoops;
  /// As in a product of matrices, each factor serves a whole row or column of results.
  bool sharesFactors = false;
  /// The innermost reduction's factors are loaded a vector at a time, and multiplied by lane.
  bool byLane = false;
  /// An axis whose points alternate with the lanes in memory, and are stored with them.
  std::optional<size_t> interleaved;
  /// A window moves over a factor that lies in words, and its weights are shifted to meet them.
  bool slidesOverWords = false;
  /// Modelled, for the whole box. Infinite if the form cannot compute it.
  double cycles;
};

/// Whether the terms of one pass are joined with each other before they join their running result,
/// which then waits once a pass.
bool sumsInPairs(const Stage& stage);

RegisterTile chooseRegisterTile(const Program& program, const Stage& stage, const VectorForm& form,
                                const Box& box, const Variant& variant);

} // namespace graft
