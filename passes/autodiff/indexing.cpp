#include "passes/autodiff/indexing.h"

#include <algorithm>

namespace graft {

/// Axes along which the table was broadcast join the gathered one, so that one table takes every
/// sample's updates.
Term gatherGradient(const op::Gather& gather, const Shape& shape, Term positions, Term dy) {
  const auto isJoined = [&](int64_t axis) {
    return axis == gather.axis || shape[axis] < dy.shape()[axis];
  };
  Ints order = firstAxes(shape.size());
  const auto placeOf = [&](int64_t axis) { return isJoined(axis) ? gather.axis : axis; };
  std::ranges::stable_sort(order, {}, placeOf);
  const auto joined = [&](Term term) {
    Shape whole = term.shape(), merged(shape.size(), 1);
    for (int64_t axis : order) {
      if (isJoined(axis))
        whole[axis] = dy.shape()[axis];
      merged[placeOf(axis)] *= whole[axis];
    }
    return term.broadcast(whole).then(op::Transpose{order}).reshape(merged);
  };
  return dy.filled(shape, 0).then(op::Scatter{gather.axis, op::Combiner::Sum},
                                  {joined(positions), joined(dy)});
}

Term scatterGradient(const Node& scatter, size_t index, Term dy, Rewriter& rewriter) {
  using enum op::Combiner;
  const int64_t axis = scatter.as<op::Scatter>()->axis;
  const op::Combiner combiner = scatter.as<op::Scatter>()->combiner;
  const Term x(rewriter, scatter.operands[0]), positions(rewriter, scatter.operands[1]),
      updates(rewriter, scatter.operands[2]), y(rewriter, scatter.result());
  const auto gathered = [&](Term table) { return table.then(op::Gather{axis}, {positions}); };
  if (combiner == Sum)
    return index == 0 ? dy : gathered(dy);
  if (combiner == Replace) {
    // Of the updates to one element, only the last counts.
    const int64_t count = updates.shape()[axis];
    const Term turns =
        Term(rewriter,
             rewriter.constant(Array::fromIntegers(DType::I32, {count}, firstAxes(count))))
            .along(axis, x.rank())
            .broadcast(positions.shape());
    Shape shape = positions.shape();
    shape[axis] = x.shape()[axis];
    const Term last = turns.filled(shape, -1).then(op::Scatter{axis, Replace}, {positions, turns});
    return index == 0 ? where(last < 0, dy) : where(equal(gathered(last), turns), gathered(dy));
  }
  // Equal extremes share the gradient.
  const Term kept = where(equal(x, y), x.number(1)),
             chosen = where(equal(updates, gathered(y)), x.number(1));
  const Term share = dy / kept.then(op::Scatter{axis, Sum}, {positions, chosen});
  return index == 0 ? kept * share : chosen * gathered(share);
}

} // namespace graft
