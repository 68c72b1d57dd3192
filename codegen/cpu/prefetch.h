#pragma once

#include "codegen/cpu/stage_emitter.h"

namespace graft::cpu {

/// Shares the next tile's runs among a nest's stages, by the time that each takes. A thread's
/// last tile fetches its own again, since the next may be another thread's to write.
std::vector<std::vector<Fetch>> shareStreams(Builder& builder, const Nest& nest,
                                             const std::vector<Lanes>& tileNumbers,
                                             const Lanes& isLast, const Variant& variant);

/// Fetches memory that is needed soon, a little in every pass of a stage's loops: the region's
/// share of the streams, and the next panel of weights.
class Prefetcher {
public:
  Prefetcher(Builder& builder, const Nest& nest, size_t number, const RegisterTile& tile,
             const Region& region, const Variant& variant);

  void startTile() { advance(false); }
  /// Once for each pass of a reduction's innermost loop.
  void startPass() { advance(true); }

private:
  struct Cursor {
    size_t buffer;
    Builder::Cell next;
    int64_t step; ///< In elements.
    bool eachPass;
  };

  void addWeights(size_t number, const RegisterTile& tile, const Region& region, int64_t passes,
                  const Variant& variant);
  void advance(bool pass);

  Builder& builder_;
  const Nest& nest_;
  std::vector<Cursor> cursors_;
};

} // namespace graft::cpu
