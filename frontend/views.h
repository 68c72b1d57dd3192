#pragma once

#include "frontend/elementwise.h"

#include <array>

// Functions that only rearrange elements. A negative axis counts from the end.

namespace graft::dsl {

/// One size may be -1, to take what is left.
Tensor reshape(const Tensor& x, Shape shape);
/// Merges the axes from `first` onwards into one.
Tensor flatten(const Tensor& x, int64_t first = 1);
Tensor squeeze(const Tensor& x, const Ints& axes);
/// `axes` are positions in the result.
Tensor unsqueeze(const Tensor& x, const Ints& axes);
/// Axis i of the result is axis `order[i]` of `x`.
Tensor permute(const Tensor& x, Ints order);
/// Swaps two axes.
Tensor transpose(const Tensor& x, int64_t a = -2, int64_t b = -1);
Tensor broadcast(const Tensor& x, const Shape& shape);
/// A list with one value for each channel, shaped to broadcast along axis 1 of `like`.
Tensor perChannel(const Tensor& values, const Tensor& like);

Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
Tensor concat(const Tensors& parts, int64_t axis);
Tensors split(const Tensor& x, const Ints& sizes, int64_t axis);
/// `count` parts of equal size, but for the last, which may be smaller.
Tensors chunk(const Tensor& x, int64_t count, int64_t axis);
/// The elements at `indices` along one axis. A negative index counts from the end.
Tensor gather(const Tensor& x, int64_t axis, Ints indices);

/// For structured bindings: `auto [q, k, v] = chunk<3>(x, -1)`.
template <size_t Count>
std::array<Tensor, Count> chunk(const Tensor& x, int64_t axis) {
  const Tensors parts = chunk(x, Count, axis);
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{parts[Index]...};
  }(std::make_index_sequence<Count>());
}

/// Adds elements at both ends of one axis; a negative count removes them.
Tensor pad(const Tensor& x, int64_t axis, int64_t before, int64_t after, const Operand& value = 0);

enum class Border : uint8_t { Edge, Reflect, Wrap };
/// Pads with the tensor's own elements.
Tensor pad(const Tensor& x, int64_t axis, int64_t before, int64_t after, Border border);

/// Non-negative, in rising order. Refuses an axis that is named twice.
Ints resolveAxes(const Ints& axes, int64_t rank);

} // namespace graft::dsl
