#pragma once

#include "codegen/cpu/memory.h"
#include "codegen/cpu/tile_emitter.h"

namespace graft::cpu {

/// One pass of a contraction's innermost loop, for a form that takes its terms in words.
class WordTerms {
public:
  /// The pass has so many `points`. If `padded`, they all lie in the padding.
  WordTerms(const StageContext& context, int64_t points, bool padded);

  /// The most dot products that a vector of sums takes.
  int64_t steps() const;
  /// `sums` with those of one step.
  Lanes add(const Lanes& sums, Vector vector, int64_t step);

private:
  /// Some of a step's terms, counted from its first.
  struct Terms {
    int first, end;
  };

  int64_t phaseOf(const Vector& vector) const;
  Terms insideOf(const Vector& vector, Terms terms) const;
  Lanes load(const Operation& factor, const Vector& vector, int64_t offset, Terms terms,
             int64_t otherwise);
  Lanes loadShifted(const Operation& weights, Vector vector, int64_t offset);

  const StageContext& context_;
  const Stage& stage_;
  Memory memory_;
  size_t axis_;
  int64_t points_;
  bool padded_;
  int inWord_, inStep_, lanes_;
};

} // namespace graft::cpu
