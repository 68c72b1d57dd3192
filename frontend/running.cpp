#include "frontend/running.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"

// Each block of 16 is a masked reduction, and the blocks' totals run in the same way. So the work
// is in proportion to the elements, no thread waits for another, and rounding errors stay small.

namespace graft::dsl {
namespace {

constexpr int64_t block = 16;

Tensor reduced(const Tensor& x, int64_t axis, op::Combiner combiner) {
  return x.scope().apply(op::Reduce{combiner, {axis}}, {x});
}

Tensor forwards(const Tensor& x, int64_t axis, const Running& running) {
  const int64_t size = x.size(axis);
  const Tensor identity = x.scope().constant(op::identityOf(running.combiner, x.dtype()));
  if (size <= block) {
    const Tensor terms = unsqueeze(x, {axis + 1}), positions = countTo(x.scope(), size);
    const Tensor from = alongAxis(positions, terms, axis),
                 to = alongAxis(positions, terms, axis + 1);
    const Tensor counts = running.exclusive ? less(from, to) : lessEqual(from, to);
    return squeeze(reduced(where(counts, terms, identity), axis, running.combiner), {axis});
  }
  const Tensor padded = pad(x, axis, 0, roundUp(size, block) - size, identity);
  Shape shape = x.shape();
  shape.at(axis) = block;
  shape.insert(shape.begin() + axis, ceilDiv(size, block));
  const Tensor blocks = reshape(padded, shape);
  const Tensor totals = squeeze(reduced(blocks, axis + 1, running.combiner), {axis + 1});
  const Tensor before = unsqueeze(forwards(totals, axis, {running.combiner, true}), {axis + 1});
  const Tensor joined = x.scope().apply(op::Scalar{op::scalarOpOf(running.combiner)},
                                        {forwards(blocks, axis + 1, running), before});
  return slice(reshape(joined, padded.shape()), axis, 0, size);
}

} // namespace

Tensor accumulate(const Tensor& x, int64_t axis, const Running& running) {
  const int64_t size = x.size(axis);
  const auto inOrder = [&](const Tensor& y) {
    return running.reverse && size > 1 ? slice(y, axis, size - 1, size, -1) : y;
  };
  return cast(inOrder(forwards(inOrder(widened(x)), x.axis(axis), running)), x.dtype());
}

} // namespace graft::dsl
