#include "passes/strides.h"

namespace graft {
namespace {

std::optional<Ints> reshapeStrides(const Shape& from, const Ints& strides, const Shape& to) {
  Ints result(to.size(), 0);
  for (const AxisGroup& group : reshapeGroups(from, to)) {
    for (size_t i = 1; i < group.from.size(); ++i)
      if (strides[group.from[i - 1]] != strides[group.from[i]] * from[group.from[i]])
        return std::nullopt;
    int64_t stride = strides[group.from.back()];
    for (size_t i = group.to.size(); i-- > 0; stride *= to[group.to[i]])
      result[group.to[i]] = stride;
  }
  return result;
}

} // namespace

std::vector<AxisGroup> reshapeGroups(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups;
  int64_t fromAxis = 0, toAxis = 0, fromCount = 1, toCount = 1;
  const auto take = [](const Shape& shape, int64_t& axis, int64_t& count, Ints& group) {
    while (shape[axis] == 1)
      ++axis;
    count *= shape[axis];
    group.push_back(axis++);
  };
  for (const int64_t total = elementCount(from); fromCount < total || toCount < total;) {
    if (fromCount == toCount)
      groups.emplace_back();
    if (fromCount <= toCount)
      take(from, fromAxis, fromCount, groups.back().from);
    else
      take(to, toAxis, toCount, groups.back().to);
  }
  return groups;
}

std::optional<Ints> stridesOf(const Value* value) {
  const Node& node = *value->producer;
  if (!node.isView())
    return value->type.strides();
  const Shape& from = node.operands[0]->shape();
  std::optional<Ints> strides = stridesOf(node.operands[0]);
  if (!strides)
    return std::nullopt;
  if (const auto* transpose = node.as<op::Transpose>())
    return permuted(*strides, transpose->order);
  if (const auto* slice = node.as<op::Slice>()) {
    (*strides)[slice->axis] *= slice->step;
    return strides;
  }
  if (node.is<op::Broadcast>())
    return broadcastStrides(from, *strides, value->shape().size());
  return reshapeStrides(from, *strides, value->shape());
}

} // namespace graft
