#pragma once

#include "frontend/resize.h"
#include "frontend/windows.h"

// Layers that own parameters, under PyTorch's names and in its shapes. Including this header gives
// the DSL that networks commonly need.

namespace graft::dsl {

/// The variance of an untrained `conv`'s or `linear`'s result, for inputs of variance 1.
constexpr double untrainedVariance = 1.0 / 3;

struct ConvOptions {
  int64_t channels;
  int64_t kernel = 1, stride = 1, groups = 1;
  bool bias = true;
};

/// Over any number of spatial axes, each padded by `kernel / 2` at both ends.
Tensor conv(const Scope& scope, const Tensor& x, const ConvOptions& options);

struct LinearOptions {
  int64_t features;
  bool bias = true;
};

/// Along the last axis.
Tensor linear(const Scope& scope, const Tensor& x, const LinearOptions& options);

struct BatchNormOptions {
  double epsilon = 1e-5;
  /// Where the running variance starts. It scales an untrained network, and training forgets it.
  double variance = 1;
};

Tensor batchNorm(const Scope& scope, const Tensor& x, const BatchNormOptions& options = {});
/// Along the last axis.
Tensor layerNorm(const Scope& scope, const Tensor& x, double epsilon = 1e-5);

} // namespace graft::dsl
