#include "passes/merge_branches.h"

#include "passes/constants.h"

namespace graft {
namespace {

/// `conv(x) + bias`, or without a convolution, `x * scale + bias`. Null constants are left out.
struct Branch {
  Value* x;
  const Node* conv = nullptr;
  Value *scale = nullptr, *bias = nullptr;
};

Branch branchOf(Value* value) {
  Branch branch{value};
  const auto takeConstant = [&](ScalarOp kind) -> Value* {
    const Node& node = *branch.x->producer;
    if (branch.x->users.size() != 1 || !appliesConstant(node, kind))
      return nullptr;
    branch.x = node.operands[0];
    return node.operands[1];
  };
  branch.bias = takeConstant(ScalarOp::Add);
  if (isFoldableLayer(branch.x) && branch.x->producer->is<op::Conv>()) {
    branch.conv = branch.x->producer;
    branch.x = branch.conv->operands[0];
  } else {
    branch.scale = takeConstant(ScalarOp::Mul);
  }
  return branch;
}

/// Where in `conv`'s kernel another window, of so many taps, begins. Nothing if it does not fit.
std::optional<Ints> firstTap(const Node& conv, const op::Window& other, const Shape& extents) {
  const op::Window& window = conv.as<op::Conv>()->window;
  Ints tap;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t dilation = window.dilation(axis),
                  distance = window.padBefore(axis) - other.padBefore(axis);
    if (window.stride(axis) != other.stride(axis) || distance < 0 || distance % dilation != 0 ||
        (extents[axis] > 1 && other.dilation(axis) != dilation) ||
        distance / dilation + extents[axis] > conv.operands[1]->shape()[axis + 2])
      return std::nullopt;
    tap.push_back(distance / dilation);
  }
  return tap;
}

/// The weights of a convolution like `conv` that only scales each channel.
Array diagonalOf(const Value* scale, const Node& conv) {
  Shape shape = conv.operands[1]->shape();
  std::fill(shape.begin() + 2, shape.end(), 1);
  const std::vector<double> scales =
      scale != nullptr ? scale->constant()->reals() : std::vector{1.0};
  std::vector<double> weights(elementCount(shape));
  for (int64_t channel = 0; channel < shape[0]; ++channel)
    weights[channel * shape[1] + channel % shape[1]] = scales[channel % scales.size()];
  return Array::fromReals(conv.result()->type.dtype, shape, weights);
}

Array addedAt(const Array& large, const Array& small, const Ints& tap) {
  std::vector<double> sums = large.reals();
  const std::vector<double> terms = small.reals();
  const Ints strides = rowMajorStrides(large.shape());
  auto term = terms.begin();
  forEachIndex(small.shape(), [&](const Ints& index) {
    int64_t place = 0;
    for (size_t axis = 0; axis < index.size(); ++axis)
      place += (index[axis] + (axis < 2 ? 0 : tap[axis - 2])) * strides[axis];
    sums[place] += *term++;
  });
  return Array::fromReals(large.dtype(), large.shape(), sums);
}

std::optional<Array> mergedWeights(const Branch& large, const Branch& small) {
  if (large.conv == nullptr || large.x != small.x)
    return std::nullopt;
  const Array& weights = *large.conv->operands[1]->constant();
  const int64_t rank = std::ssize(weights.shape());
  // A plain residual round a dense layer is nearly free, and would coarsen narrow weights.
  if (small.conv != nullptr    ? small.conv->operands[1]->shape()[1] != weights.shape()[1]
      : small.scale != nullptr ? !variesOnlyAlong(small.scale, 1, rank)
                               : weights.shape()[1] > 1)
    return std::nullopt;
  const Array part = small.conv != nullptr ? *small.conv->operands[1]->constant()
                                           : diagonalOf(small.scale, *large.conv);
  const auto tap = firstTap(
      *large.conv, small.conv != nullptr ? small.conv->as<op::Conv>()->window : op::Window{},
      {part.shape().begin() + 2, part.shape().end()});
  if (!tap || !isFinite(weights) || !isFinite(part))
    return std::nullopt;
  return addedAt(weights, part, *tap);
}

} // namespace

Value* mergeBranches(const Node& node, Rewriter& rewriter) {
  if (!node.is(ScalarOp::Add) || !isWideFloat(node.result()) ||
      node.operands[0]->shape() != node.operands[1]->shape())
    return nullptr;
  const std::array branches = {branchOf(node.operands[0]), branchOf(node.operands[1])};
  for (size_t side : {0, 1}) {
    const Branch& large = branches[side];
    const std::optional<Array> weights = mergedWeights(large, branches[1 - side]);
    if (!weights)
      continue;
    Value* sum = rewriter.add(large.conv->op, {large.x, rewriter.constant(*weights)}, *large.conv);
    for (const Branch& branch : branches)
      if (branch.bias != nullptr)
        sum = rewriter.apply(ScalarOp::Add, {sum, branch.bias});
    return sum;
  }
  return nullptr;
}

} // namespace graft
