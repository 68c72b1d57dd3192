#pragma once

#include "codegen/cpu/stage_emitter.h"

namespace graft::cpu {

/// A panel of weights is read from memory by its first register tile, and from the cache by the
/// rest. Fetching the next panel a little in every pass spreads that wait over all of them. Weights
/// lie in the order of use, so the last panel of a layer fetches the first of the next.
class WeightPrefetcher {
public:
  WeightPrefetcher(Builder& builder, const Nest& nest, size_t number, const RegisterTile& tile,
                   const Region& region, const Variant& variant);

  /// Emits `loops`, inside which `advance` may be called.
  void around(const Builder::Body& loops);
  /// Once for each pass of the innermost loop.
  void advance();

private:
  Builder& builder_;
  const Nest& nest_;
  const Access* weights_ = nullptr; ///< Null where there is nothing to gain.
  Affine start_;
  int64_t step_ = 0; ///< In elements.
  std::string cursor_;
};

} // namespace graft::cpu
