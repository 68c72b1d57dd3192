#include "models/blocks.h"
#include "models/networks.h"

namespace graft::models {
namespace {

using enum Activation;

/// Gates each row and each column, from their means passed together through one narrow layer.
Tensor coordinateAttention(const Scope& scope, const Tensor& x) {
  const int64_t channels = x.size(1);
  const Tensor rowMeans = mean(x.in(scope), {3}), columnMeans = mean(x.in(scope), {2});
  const Tensor squeezed =
      convBn(scope / "squeeze", dsl::concat({rowMeans, transpose(columnMeans)}, 2),
             {.channels = std::max<int64_t>(8, channels / 32), .activation = HardSwish});
  const dsl::Tensors parts = split(squeezed, {x.size(2), x.size(3)}, 2);
  const Tensor rows = sigmoid(conv(scope / "row_gate", parts[0], {channels}));
  const Tensor columns = sigmoid(conv(scope / "column_gate", transpose(parts[1]), {channels}));
  return x * rows * columns;
}

Tensor middleFeatures(const Scope& scope, const Tensor& low) {
  Tensor x = depthwise(scope / 0, low, 3);
  x = convBn(scope / 1, x, {.channels = 4 * low.size(1), .activation = Relu});
  x = convBn(scope / 2, x, {.channels = low.size(1)});
  return coordinateAttention(scope / 3, x);
}

Tensor doubleFusion(const Scope& scope, const Tensor& low) {
  const Tensor middle = middleFeatures(scope / "middle", low);
  const Tensor high =
      convBn(scope / "high", low + middle, {.channels = low.size(1), .activation = Relu});
  return low + high.in(scope);
}

} // namespace

Tensor dfcanet(const Scope& scope, const Tensor& image, int64_t classes) {
  const dsl::Pool firstShrink{.kernel = {3, 3},
                              .window = {.strides = {2, 2}, .pads = {1, 1, 1, 1}}};
  int64_t layers = 0;
  const auto next = [&] { return scope / "features" / layers++; };
  Tensor x = image;
  for (const int64_t channels : {12, 48, 96, 192, 384}) {
    x = layers == 0 ? maxPool(x.in(next()), firstShrink) : depthwise(next(), x, 3, 2);
    x = convBn(next(), x, {.channels = channels, .activation = Relu});
    x = doubleFusion(next(), x);
  }
  x = depthwise(next(), x, 3, 1, Relu);

  const Scope head = scope / "classifier";
  return linear(head, pooledFeatures(x.in(head)), {.features = classes});
}

} // namespace graft::models
