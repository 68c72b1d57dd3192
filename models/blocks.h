#pragma once

#include "frontend/layers.h"

// What the built-in networks share.

namespace graft::models {

using dsl::Scope, dsl::Tensor;

enum class Activation : uint8_t { None, Relu, HardSwish };

struct ConvBnOptions {
  int64_t channels;
  int64_t kernel = 1, stride = 1, groups = 1;
  Activation activation = Activation::None;
  double epsilon = 1e-5;
  /// The share of the variance that a gate before this layer lets through while it is untrained.
  double gated = 1;
};

/// A convolution (`0`), batch norm (`1`) and an activation, scaled so that an untrained layer keeps
/// the size of its input.
Tensor convBn(const Scope& scope, const Tensor& x, const ConvBnOptions& options);
/// The same, with a filter for each channel.
Tensor depthwise(const Scope& scope, const Tensor& x, int64_t kernel, int64_t stride = 1,
                 Activation activation = Activation::None);
/// [N, C, H, W] to [N, C].
Tensor pooledFeatures(const Tensor& x);

} // namespace graft::models
