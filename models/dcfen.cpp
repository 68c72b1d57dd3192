#include "models/blocks.h"
#include "models/networks.h"

#include <cmath>

namespace graft::models {
namespace {

using enum Activation;

constexpr int64_t attentionWidth = 40;

struct Block {
  int64_t wide, channels, kernel, stride;
};

Tensor invertedResidual(const Scope& scope, const Tensor& x, const Block& block) {
  const Scope body = scope / "body";
  Tensor y = convBn(body / 0, x, {.channels = block.wide, .activation = HardSwish});
  y = depthwise(body / 1, y, block.kernel, block.stride, HardSwish);
  y = convBn(body / 2, y, {.channels = block.channels});
  return block.stride == 1 && x.size(1) == block.channels ? x + y.in(scope) : y;
}

/// [N, C, H, W] to [N, H·W, C], and back.
Tensor toTokens(const Tensor& map) { return transpose(flatten(map, 2)); }
Tensor toMap(const Tensor& tokens, const Tensor& like) {
  return reshape(transpose(tokens), {like.size(0), -1, like.size(2), like.size(3)});
}

std::array<Tensor, 3> project(const Scope& scope, const Tensor& tokens) {
  return dsl::chunk<3>(linear(scope, tokens, {.features = 3 * attentionWidth, .bias = false}), -1);
}

/// Each token attends to the others.
Tensor spatialAttention(const Scope& scope, const Tensor& tokens) {
  const auto [q, k, v] = project(scope, tokens);
  return matmul(softmax(matmul(q, transpose(k)) / std::sqrt(attentionWidth)), v);
}

/// Each channel attends to the others.
Tensor channelAttention(const Scope& scope, const Tensor& tokens) {
  const auto [q, k, v] = project(scope, tokens);
  return matmul(v, softmax(matmul(transpose(q), k) / std::sqrt(tokens.size(1))));
}

Tensor gated(const Scope& scope, const Tensor& x, int64_t gates) {
  return sigmoid(conv(scope, x, {.channels = gates})) * x.in(scope);
}

Tensor dualChannelAttention(const Scope& scope, const Tensor& x) {
  const Tensor tokens = toTokens(x.in(scope));
  const Tensor spatial = toMap(spatialAttention(scope / "spatial_qkv", tokens), x);
  const Tensor channel = toMap(channelAttention(scope / "channel_qkv", tokens), x);
  const Tensor withSpatial = x + gated(scope / "spatial_gate", spatial, 1);
  return withSpatial + gated(scope / "channel_gate", channel, attentionWidth);
}

} // namespace

Tensor dcfen(const Scope& scope, const Tensor& image, int64_t classes) {
  const Scope stage = scope / "features";
  Tensor x =
      convBn(stage / 0, image, {.channels = 16, .kernel = 3, .stride = 2, .activation = HardSwish});

  x = depthwise(stage / 1 / 0, x, 3, 2, Relu);
  x = convBn(stage / 1 / 1, x, {.channels = 16});

  x = invertedResidual(stage / 2 / 0, x, {.wide = 72, .channels = 24, .kernel = 3, .stride = 2});
  x = invertedResidual(stage / 2 / 1, x, {.wide = 88, .channels = 24, .kernel = 3, .stride = 1});

  x = invertedResidual(stage / 3 / 0, x, {.wide = 96, .channels = 40, .kernel = 5, .stride = 2});
  x = invertedResidual(stage / 3 / 1, x, {.wide = 240, .channels = 40, .kernel = 5, .stride = 1});
  x = dualChannelAttention(stage / 4, x);

  x = invertedResidual(stage / 5, x, {.wide = 240, .channels = 40, .kernel = 5, .stride = 1});
  x = dualChannelAttention(stage / 6, x);

  const Scope head = scope / "classifier";
  return linear(head / 1, dropout(pooledFeatures(x.in(head)), 0.2), {.features = classes});
}

} // namespace graft::models
