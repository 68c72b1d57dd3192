#pragma once

#include "frontend/indexing.h"

// Reading a map between its elements, at coordinates that data decides. Element i is at coordinate
// i, and a coordinate that is NaN gives NaN.

namespace graft::dsl {

struct Sampling {
  enum class Filter : uint8_t { Nearest, Linear, Cubic };
  /// What lies past the ends. A mirror stands at the last element's centre, or at its outer edge.
  enum class Outside : uint8_t { Zeros, Border, MirrorAtCentre, MirrorAtEdge };

  Filter filter = Filter::Linear;
  Outside outside = Outside::Zeros;
};

/// The elements of one axis that some samples take.
struct Taps {
  Tensor positions, weights;
  std::optional<Tensor> isVoid; ///< Where the element counts as zero, whatever it holds.
};

/// `coordinates` has a size of 1 on `tapAxis`, along which each one's taps will lie.
Taps tapsAt(const Tensor& coordinates, int64_t size, int64_t tapAxis, const Sampling& sampling);

/// Each element of `x` [N, C, ...] that the taps name, times its weight. There are taps for each
/// spatial axis, and they broadcast against each other, as [N or 1, 1, ...].
Tensor weighTaps(const Tensor& x, const std::vector<Taps>& taps);

/// [N, C, ...] at coordinates [N, P], one tensor for each spatial axis, gives [N, C, P].
Tensor sampleAt(const Tensor& x, const Tensors& coordinates, const Sampling& sampling = {});

} // namespace graft::dsl
