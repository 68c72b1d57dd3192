#include "models/blocks.h"
#include "models/networks.h"

namespace graft::models {
namespace {

using enum Activation;

/// One row of the paper's tables.
struct Bottleneck {
  int64_t kernel, wide, channels;
  bool squeezeExcite;
  Activation activation;
  int64_t stride;
};

// clang-format off
constexpr std::array smallRows = std::to_array<Bottleneck>({
    {3,  16, 16, true,  Relu,      2},
    {3,  72, 24, false, Relu,      2},
    {3,  88, 24, false, Relu,      1},
    {5,  96, 40, true,  HardSwish, 2},
    {5, 240, 40, true,  HardSwish, 1},
    {5, 240, 40, true,  HardSwish, 1},
    {5, 120, 48, true,  HardSwish, 1},
    {5, 144, 48, true,  HardSwish, 1},
    {5, 288, 96, true,  HardSwish, 2},
    {5, 576, 96, true,  HardSwish, 1},
    {5, 576, 96, true,  HardSwish, 1},
});

constexpr std::array largeRows = std::to_array<Bottleneck>({
    {3,  16,  16, false, Relu,      1},
    {3,  64,  24, false, Relu,      2},
    {3,  72,  24, false, Relu,      1},
    {5,  72,  40, true,  Relu,      2},
    {5, 120,  40, true,  Relu,      1},
    {5, 120,  40, true,  Relu,      1},
    {3, 240,  80, false, HardSwish, 2},
    {3, 200,  80, false, HardSwish, 1},
    {3, 184,  80, false, HardSwish, 1},
    {3, 184,  80, false, HardSwish, 1},
    {3, 480, 112, true,  HardSwish, 1},
    {3, 672, 112, true,  HardSwish, 1},
    {5, 672, 160, true,  HardSwish, 2},
    {5, 960, 160, true,  HardSwish, 1},
    {5, 960, 160, true,  HardSwish, 1},
});
// clang-format on

/// With torchvision's epsilon.
Tensor layer(const Scope& scope, const Tensor& x, ConvBnOptions options) {
  options.epsilon = 1e-3;
  return convBn(scope, x, options);
}

/// The nearest multiple of 8, or the next where that would lose over a tenth.
int64_t roundChannels(int64_t channels) {
  const int64_t nearest = std::max<int64_t>(8, (channels + 4) / 8 * 8);
  return 10 * nearest < 9 * channels ? nearest + 8 : nearest;
}

Tensor squeezeExcite(const Scope& scope, const Tensor& x) {
  const Tensor pooled = globalAveragePool(x.in(scope));
  const Tensor squeezed = relu(conv(scope / "fc1", pooled, {roundChannels(x.size(1) / 4)}));
  return x * hardSigmoid(conv(scope / "fc2", squeezed, {x.size(1)})).in(scope);
}

Tensor bottleneck(const Scope& scope, const Tensor& x, const Bottleneck& row) {
  int64_t layers = 0;
  const auto next = [&] { return scope / "block" / layers++; };
  Tensor y = x;
  if (row.wide != x.size(1))
    y = layer(next(), y, {.channels = row.wide, .activation = row.activation});
  y = layer(next(), y,
            {.channels = row.wide,
             .kernel = row.kernel,
             .stride = row.stride,
             .groups = row.wide,
             .activation = row.activation});
  if (row.squeezeExcite)
    y = squeezeExcite(next(), y);
  // An untrained gate is about a half.
  y = layer(next(), y, {.channels = row.channels, .gated = row.squeezeExcite ? 0.25 : 1});
  return row.stride == 1 && x.size(1) == row.channels ? x + y.in(scope) : y;
}

Tensor mobileNetV3(const Scope& scope, const Tensor& image, std::span<const Bottleneck> rows,
                   int64_t headWidth, int64_t classes) {
  int64_t layers = 0;
  const auto next = [&] { return scope / "features" / layers++; };
  Tensor x =
      layer(next(), image, {.channels = 16, .kernel = 3, .stride = 2, .activation = HardSwish});
  for (const Bottleneck& row : rows)
    x = bottleneck(next(), x, row);
  x = layer(next(), x, {.channels = 6 * x.size(1), .activation = HardSwish});

  const Scope head = scope / "classifier";
  x = hardSwish(linear(head / 0, pooledFeatures(x.in(head)), {.features = headWidth}));
  return linear(head / 3, dropout(x, 0.2), {.features = classes});
}

} // namespace

Tensor mobileNetV3Small(const Scope& scope, const Tensor& image, int64_t classes) {
  return mobileNetV3(scope, image, smallRows, 1024, classes);
}

Tensor mobileNetV3Large(const Scope& scope, const Tensor& image, int64_t classes) {
  return mobileNetV3(scope, image, largeRows, 1280, classes);
}

} // namespace graft::models
