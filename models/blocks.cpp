#include "models/blocks.h"

namespace graft::models {
namespace {

/// By how much an activation shrinks the mean square of a centred signal of about unit size.
double lossThrough(Activation activation) {
  if (activation == Activation::None)
    return 1;
  return activation == Activation::Relu ? 2 : 2.5;
}

Tensor activate(Activation activation, const Tensor& x) {
  if (activation == Activation::None)
    return x;
  return activation == Activation::Relu ? relu(x) : hardSwish(x);
}

} // namespace

Tensor convBn(const Scope& scope, const Tensor& x, const ConvBnOptions& options) {
  const Tensor y = conv(scope / 0, x,
                        {.channels = options.channels,
                         .kernel = options.kernel,
                         .stride = options.stride,
                         .groups = options.groups,
                         .bias = false});
  const double variance = dsl::untrainedVariance * options.gated / lossThrough(options.activation);
  return activate(options.activation,
                  batchNorm(scope / 1, y, {options.epsilon, variance}).in(scope / 2));
}

Tensor depthwise(const Scope& scope, const Tensor& x, int64_t kernel, int64_t stride,
                 Activation activation) {
  return convBn(scope, x,
                {.channels = x.size(1),
                 .kernel = kernel,
                 .stride = stride,
                 .groups = x.size(1),
                 .activation = activation});
}

Tensor pooledFeatures(const Tensor& x) { return flatten(globalAveragePool(x)); }

} // namespace graft::models
