#include "frontend/views.h"

#include "runtime/error.h"

#include <algorithm>

namespace graft::dsl {
namespace {

Shape withSize(const Tensor& x, int64_t axis, int64_t size) {
  Shape shape = x.shape();
  shape[x.axis(axis)] = size;
  return shape;
}

/// What is left of `x` after the negative ones among the pads. Refuses an impossible result.
Tensor crop(const Tensor& x, int64_t axis, int64_t before, int64_t after) {
  if (std::min(before, after) < -maxElements || std::max(before, after) > maxElements)
    fail("pads of {} and {} are past the limit of {} elements", before, after, maxElements);
  elementCount(withSize(x, axis, x.size(axis) + before + after));
  const int64_t start = std::max<int64_t>(-before, 0);
  return slice(x, axis, start, x.size(axis) - start + std::min<int64_t>(after, 0));
}

int64_t positionWithin(int64_t position, int64_t size, Border border) {
  if (border == Border::Edge || size == 1)
    return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = border == Border::Wrap ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

} // namespace

Ints resolveAxes(const Ints& axes, int64_t rank) {
  Ints resolved;
  for (const int64_t axis : axes) {
    if (axis < -rank || axis >= rank)
      fail("a tensor of rank {} has no axis {}", rank, axis);
    resolved.push_back(axis < 0 ? axis + rank : axis);
  }
  std::ranges::sort(resolved);
  if (std::ranges::adjacent_find(resolved) != resolved.end())
    fail("{} names an axis twice", toString(axes));
  return resolved;
}

Tensor reshape(const Tensor& x, Shape shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    Shape known = shape;
    known[open - shape.begin()] = 1;
    if (std::ranges::min(known) <= 0 || elementCount(x.shape()) % elementCount(known) != 0)
      fail("cannot reshape {} in '{}' to {}", toString(x.shape()), x.scope().path(),
           toString(shape));
    *open = elementCount(x.shape()) / elementCount(known);
  }
  return shape == x.shape() ? x : x.scope().apply(op::Reshape{shape}, {x});
}

Tensor flatten(const Tensor& x, int64_t first) {
  const auto merged = x.shape().begin() + x.axis(first);
  Shape shape(x.shape().begin(), merged);
  shape.push_back(elementCount({merged, x.shape().end()}));
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  Shape shape = x.shape();
  int64_t removed = 0;
  for (const int64_t axis : resolveAxes(axes, x.rank())) {
    if (x.size(axis) != 1)
      fail("cannot squeeze axis {} of {} in '{}'", axis, toString(x.shape()), x.scope().path());
    shape.erase(shape.begin() + (axis - removed++));
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, const Ints& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : resolveAxes(axes, x.rank() + std::ssize(axes)))
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor permute(const Tensor& x, Ints order) {
  for (int64_t& axis : order)
    axis = x.axis(axis);
  return order == firstAxes(x.rank()) ? x : x.scope().apply(op::Transpose{order}, {x});
}

Tensor transpose(const Tensor& x, int64_t a, int64_t b) {
  Ints order = firstAxes(x.rank());
  std::swap(order[x.axis(a)], order[x.axis(b)]);
  return permute(x, order);
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  return shape == x.shape() ? x : x.scope().apply(op::Broadcast{shape}, {x});
}

Tensor perChannel(const Tensor& values, const Tensor& like) {
  if (values.shape() != Shape{like.size(1)})
    fail("{} in '{}' does not hold one value for each of {} channels", toString(values.shape()),
         values.scope().path(), like.size(1));
  Shape shape(like.rank(), 1);
  shape[1] = like.size(1);
  return reshape(values, shape);
}

Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  if (start == 0 && count == x.size(axis) && step == 1)
    return x;
  return x.scope().apply(op::Slice{x.axis(axis), start, count, step}, {x});
}

Tensor concat(const Tensors& parts, int64_t axis) {
  if (parts.empty())
    fail("there is nothing to concatenate");
  const op::Concat concat{parts[0].axis(axis)};
  return parts.size() == 1 ? parts[0] : parts.back().scope().apply(concat, parts);
}

Tensors split(const Tensor& x, const Ints& sizes, int64_t axis) {
  Tensors parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  if (start != x.size(axis))
    fail("parts of {} do not add up to axis {} of {} in '{}'", toString(sizes), axis,
         toString(x.shape()), x.scope().path());
  return parts;
}

Tensors chunk(const Tensor& x, int64_t count, int64_t axis) {
  if (count < 1)
    fail("cannot split '{}' into {} parts", x.scope().path(), count);
  Ints sizes(count, ceilDiv(x.size(axis), count));
  sizes.back() = x.size(axis) - (count - 1) * sizes.front();
  return split(x, sizes, axis);
}

Tensor pad(const Tensor& x, int64_t axis, int64_t before, int64_t after, const Operand& value) {
  const Tensor fill = value.tensor ? *value.tensor : scalarLike(x, value.number);
  Tensors parts{crop(x, axis, before, after)};
  if (before > 0)
    parts.insert(parts.begin(), broadcast(fill, withSize(x, axis, before)));
  if (after > 0)
    parts.push_back(broadcast(fill, withSize(x, axis, after)));
  return concat(parts, axis);
}

Tensor pad(const Tensor& x, int64_t axis, int64_t before, int64_t after, Border border) {
  const Tensor kept = crop(x, axis, before, after);
  const int64_t size = kept.size(axis);
  const auto margin = [&](int64_t first, int64_t count) {
    if (size == 0)
      fail("axis {} of '{}' has no elements to pad with", axis, x.scope().path());
    Ints indices = firstAxes(count);
    for (int64_t& index : indices)
      index = positionWithin(first + index, size, border);
    return gather(kept, axis, indices);
  };
  Tensors parts{kept};
  if (before > 0)
    parts.insert(parts.begin(), margin(-before, before));
  if (after > 0)
    parts.push_back(margin(size, after));
  return concat(parts, axis);
}

} // namespace graft::dsl
