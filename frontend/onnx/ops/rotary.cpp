#include "frontend/arranging.h"
#include "frontend/indexing.h"
#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

/// With the heads apart: [B, heads, S, size] as it is, and [B, S, hidden] as [B, S, heads, size].
Tensor headsOf(Call& call) {
  Tensor x = call.input(0);
  const int64_t heads = call.integer("num_heads", 0);
  if (x.rank() == 4)
    return x;
  if (x.rank() != 3 || heads < 1 || x.size(2) % heads != 0)
    fail("{} cannot be split into {} heads", toString(x.shape()), heads);
  return reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads});
}

Results importRotaryEmbedding(Call& call) {
  const Tensor x = headsOf(call);
  const int64_t given = call.integer("rotary_embedding_dim", 0),
                rotated = given == 0 ? x.size(3) : given;
  if (rotated < 0 || rotated > x.size(3) || rotated % 2 != 0)
    fail("cannot rotate {} of a head's {} channels in pairs", rotated, x.size(3));
  const int64_t half = rotated / 2;
  const bool interleaved = call.flag("interleaved");
  const Tensor first = interleaved ? slice(x, 3, 0, half, 2) : slice(x, 3, 0, half);
  const Tensor second = interleaved ? slice(x, 3, 1, half, 2) : slice(x, 3, half, half);
  const auto cached = [&](size_t input) {
    const Tensor values = call.hasInput(3)
                              ? gather(call.inputOfRank(input, 2), 0, call.inputOfRank(3, 2))
                              : call.inputOfRank(input, 3);
    if (values.size(2) != half)
      fail("a cache of {} does not suit {} pairs of channels", toString(call.input(input).shape()),
           half);
    return within(first, unsqueeze(values, {call.input(0).rank() == 4 ? 1 : 2}));
  };
  const Tensor cosines = cached(1), sines = cached(2);
  const Tensors parts = {first * cosines - second * sines, first * sines + second * cosines};
  const Tensor turned = interleaved ? flatten(stack(parts, 4), 3) : concat(parts, 3);
  return reshape(dsl::concat({turned, slice(x, 3, rotated, x.size(3) - rotated)}, 3),
                 call.input(0).shape());
}

} // namespace

OpTable rotaryOps() { return {{"RotaryEmbedding", importRotaryEmbedding}}; }

} // namespace graft::onnx
