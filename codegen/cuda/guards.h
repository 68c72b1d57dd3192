#pragma once

#include "codegen/cuda/mapping.h"

#include <functional>

namespace graft::cuda {

/// The tests that keep one stage's accesses in bounds. A load is tested only where that changes a
/// result or keeps it inside its buffer, so that overlapping windows share their loads.
class Guards {
public:
  Guards(const std::vector<Buffer>& buffers, const BlockStage& block, const Mapping& mapping);

  std::vector<Guard> of(const Access& access) const;
  const std::vector<Guard>& ofTerms() const { return ofTerms_; }

  /// Whether a result that fails this test is stored as zero, rather than not at all.
  bool isZeroed(const Guard& guard) const;

  /// Returns the tests of results, or of terms, that `select` picks. The caller makes them once,
  /// and accesses no longer do.
  std::vector<Guard> hoist(bool ofTerms, const std::function<bool(const Guard&)>& select);

  /// How many elements a buffer must have for a load to need no test of its results.
  int64_t elementsReached(const Access& load) const;

private:
  bool isTerm(const Access& access) const;
  std::vector<Guard> testsOfTerms(const Access& access) const;
  /// The offsets that an access can have if it passes `tests`.
  Interval reach(const Access& access, std::vector<Guard> tests) const;

  const std::vector<Buffer>& buffers_;
  const BlockStage& block_;
  Ints extents_; ///< Of each axis, up to the end of a thread's or a warp's last tile.
  std::vector<Guard> ofResults_, ofTerms_, termOverruns_;
  std::vector<Guard> hoistedOfResults_, hoistedOfTerms_;
};

} // namespace graft::cuda
