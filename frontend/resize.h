#pragma once

#include "frontend/views.h"

// Resampling along whole axes, at places that are known when compiling.

namespace graft::dsl {

struct Filter {
  /// Keys' coefficient of a cubic filter. Without one, the filter is linear.
  std::optional<double> cubic;
  /// Above 1, the filter reaches further, which smooths an axis that shrinks.
  double width = 1;
  /// Whether positions past the ends count for nothing. Otherwise they repeat the edge.
  bool excludesOutside = false;
};

/// The values at fractional `places` of one axis, on which element i lies at i.
Tensor interpolate(const Tensor& x, int64_t axis, const std::vector<double>& places,
                   const Filter& filter = {});

/// The elements at `positions[axis]` of every axis.
Tensor resample(const Tensor& x, const std::vector<Ints>& positions);

/// [N, C, H, W] to [N, C, height, width], as PyTorch's `interpolate` does it by default: corners
/// are not aligned, and shrinking is not smoothed. Each axis is one product with a constant matrix.
Tensor resizeBilinear(const Tensor& x, int64_t height, int64_t width);

} // namespace graft::dsl
