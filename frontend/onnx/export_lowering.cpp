#include "frontend/onnx/export_lowering.h"

#include "compiler/rewrite.h"
#include "runtime/error.h"

#include <array>
#include <cmath>

namespace graft::onnx {
namespace {

bool slidesWindow(const Node& node) {
  return node.is<op::WindowReduce, op::Conv, op::ConvInputGradient, op::ConvWeightGradient>();
}

/// A type that holds every value of `dtype`, and that ONNX and its runtimes define the op for.
DType computedType(const Node& node, DType dtype) {
  if (dtype == DType::BF16)
    return DType::F32;
  if (isFloat(dtype))
    return dtype;
  const auto* pool = node.as<op::WindowReduce>();
  if (pool != nullptr && pool->combiner != op::Combiner::Sum && byteWidth(dtype) < 4)
    return DType::F32;
  if (slidesWindow(node))
    fail("{}: ONNX has no such op for {} elements", node.describe(), toString(dtype));
  if (dtype == DType::U32)
    return DType::I64;
  return byteWidth(dtype) < 4 ? DType::I32 : dtype;
}

Value* widenElements(const Node& node, Rewriter& rewriter) {
  const bool computes =
      node.isReduction() || node.is<op::Scalar, op::Softmax, op::BatchNorm, op::Dropout>();
  const bool scatters = node.is<op::Scatter>();
  if ((!computes && !scatters) || node.is(ScalarOp::Copy))
    return nullptr;
  if (node.isWide())
    fail("{}: export the model as it was before the lower-quantised pass", node.describe());
  const DType dtype = node.operands.back()->type.dtype, wide = computedType(node, dtype);
  if (wide == dtype)
    return nullptr;
  Values operands = node.operands;
  for (size_t i = node.is(ScalarOp::Select) ? 1 : 0; i < operands.size(); i += scatters ? 2 : 1)
    operands[i] = rewriter.add(op::Cast{wide}, {operands[i]});
  Value* result = rewriter.add(node.op, operands);
  const DType wanted = node.result()->type.dtype;
  return result->type.dtype == wanted ? result : rewriter.add(op::Cast{wanted}, {result});
}

/// ONNX's Neg takes no unsigned type.
Value* negateBySubtracting(const Node& node, Rewriter& rewriter) {
  if (!node.is(ScalarOp::Neg) || node.result()->type.dtype != DType::U64)
    return nullptr;
  return rewriter.apply(ScalarOp::Sub, {rewriter.scalar(DType::U64, 0), node.operands[0]});
}

/// With Kahan's correction for what rounding took from `exp(x)` or `1 + x`.
Value* spellOutNearZero(const Node& node, Rewriter& rewriter) {
  using enum ScalarOp;
  if (!node.is(Expm1) && !node.is(Log1p))
    return nullptr;
  const auto apply = [&](ScalarOp kind, Values operands) {
    return rewriter.apply(kind, std::move(operands));
  };
  Value *x = node.operands[0], *one = rewriter.scalar(x->type.dtype, 1);
  Value* near = node.is(Expm1) ? apply(Exp, {x}) : apply(Add, {x, one});
  Value *difference = apply(Sub, {near, one}), *logarithm = apply(Log, {near});
  const auto [rough, exactFor] =
      node.is(Expm1) ? std::pair(difference, logarithm) : std::pair(logarithm, difference);
  Value* corrected =
      apply(Select, {apply(Equal, {near, one}), x, apply(Mul, {rough, apply(Div, {x, exactFor})})});
  return apply(Select, {apply(Less, {apply(Abs, {x}), one}), corrected, rough});
}

/// ONNX shifts only unsigned integers, and says nothing of counts past their width.
Value* shiftUnsigned(const Node& node, Rewriter& rewriter) {
  using enum ScalarOp;
  if (!node.is(ShiftLeft) && !node.is(ShiftRight))
    return nullptr;
  const DType dtype = node.result()->type.dtype;
  const Node& counted = *node.operands[1]->producer;
  const Array* mask = counted.is(And) ? counted.operands[1]->constant() : nullptr;
  if (mask != nullptr && *mask == Array::filled(DType::U64, {}, 63))
    return nullptr;
  const auto as = [&](DType to, Value* value) { return rewriter.add(op::Cast{to}, {value}); };
  const auto apply = [&](ScalarOp kind, Values operands) {
    return rewriter.apply(kind, std::move(operands));
  };
  Value *x = as(DType::I64, node.operands[0]), *count = as(DType::I64, node.operands[1]);
  Value* zero = rewriter.scalar(DType::I64, 0);
  // A negative number shifts right as its complement does.
  Value* sign = node.is(ShiftRight) && isSignedInteger(dtype)
                    ? apply(Select, {apply(Less, {x, zero}), rewriter.scalar(DType::I64, -1), zero})
                    : zero;
  Value* small = apply(And, {as(DType::U64, count), rewriter.scalar(DType::U64, 63)});
  Value* shifted =
      as(DType::I64, rewriter.add(node.op, {as(DType::U64, apply(Xor, {x, sign})), small}));
  Value* kept = apply(Select, {apply(Equal, {as(DType::I64, small), count}), shifted, zero});
  return as(dtype, apply(Xor, {kept, sign}));
}

Value* minPoolByMaxPool(const Node& node, Rewriter& rewriter) {
  const auto* pool = node.as<op::WindowReduce>();
  if (pool == nullptr || pool->combiner != op::Combiner::Min)
    return nullptr;
  Value* negated = rewriter.apply(ScalarOp::Neg, node.operands);
  const op::WindowReduce maxPool{op::Combiner::Max, pool->kernel, pool->window};
  return rewriter.apply(ScalarOp::Neg, {rewriter.add(maxPool, {negated})});
}

/// By `pads[end]`, of a window's list.
Value* padOneEnd(Rewriter& rewriter, Value* x, const Ints& pads, size_t end, Value* fill) {
  const size_t axes = pads.size() / 2;
  const auto axis = static_cast<int64_t>(2 + end % axes);
  Shape shape = x->shape();
  shape[axis] = pads[end];
  Value* margin = rewriter.add(op::Broadcast{shape}, {fill});
  return rewriter.add(op::Concat{axis}, end < axes ? Values{margin, x} : Values{x, margin});
}

/// One comparison for each tap. The padding is NaN, which equals nothing.
Value* findTapByTap(const Node& node, Rewriter& rewriter) {
  using enum ScalarOp;
  const auto* find = node.as<op::WindowFind>();
  if (find == nullptr)
    return nullptr;
  const op::Window& window = find->window;
  Value *x = node.operands[0], *y = node.operands[1], *taps = node.operands[2];
  for (size_t end = 0; end < window.pads.size(); ++end)
    if (window.pads[end] > 0)
      x = padOneEnd(rewriter, x, window.pads, end, rewriter.scalar(x->type.dtype, NAN));
  Value *none = rewriter.scalar(x->type.dtype, HUGE_VAL), *least = none;
  forEachIndex(taps->shape(), [&](const Ints& tap) {
    Value *seen = x, *number = taps;
    for (int64_t axis = 0; axis < std::ssize(tap); ++axis) {
      seen = rewriter.add(op::Slice{axis + 2, tap[axis] * window.dilation(axis),
                                    y->shape()[axis + 2], window.stride(axis)},
                          {seen});
      number = rewriter.add(op::Slice{axis, tap[axis], 1}, {number});
    }
    least = rewriter.apply(
        Min, {least, rewriter.apply(Select, {rewriter.apply(Equal, {seen, y}), number, none})});
  });
  return least;
}

/// Runtimes refuse a pool whose pad is as long as its kernel, so such padding is made real.
Value* spellOutWidePads(const Node& node, Rewriter& rewriter) {
  const auto* pool = node.as<op::WindowReduce>();
  if (pool == nullptr)
    return nullptr;
  const Ints& pads = pool->window.pads;
  const size_t axes = pool->kernel.size();
  for (size_t end = 0; end < pads.size(); ++end) {
    if (pads[end] < pool->kernel[end % axes])
      continue;
    Value* x = node.operands[0];
    Value* fill = rewriter.constant(op::identityOf(pool->combiner, x->type.dtype));
    op::WindowReduce rest = *pool;
    rest.window.pads[end] = 0;
    return rewriter.add(rest, {padOneEnd(rewriter, x, pads, end, fill)});
  }
  return nullptr;
}

Value* swapFirstAxes(Rewriter& rewriter, Value* value) {
  Ints order = firstAxes(value->shape().size());
  std::swap(order[0], order[1]);
  return rewriter.add(op::Transpose{order}, {value});
}

/// It is a convolution of x by the result's gradient, in which samples and channels change roles,
/// as do strides and dilations.
Value* weightGradientByConv(const Node& node, Rewriter& rewriter) {
  const auto* gradient = node.as<op::ConvWeightGradient>();
  if (gradient == nullptr)
    return nullptr;
  const op::Window& window = gradient->conv.window;
  const int64_t groups = gradient->conv.groups;
  Value* x = node.operands[0];
  const int64_t samples = x->shape()[0], channels = x->shape()[1] / groups;
  Shape shape = x->shape();
  shape[0] = channels;
  shape[1] = groups * samples;
  x = rewriter.add(op::Reshape{{samples, groups, channels, rowMajorStrides(shape)[1]}}, {x});
  x = rewriter.add(op::Reshape{shape}, {rewriter.add(op::Transpose{{2, 1, 0, 3}}, {x})});
  const op::Conv conv{{window.dilations, window.strides, window.pads}, groups};
  Value* result = rewriter.add(conv, {x, swapFirstAxes(rewriter, node.operands[1])});
  // Positions that a stride leaves over give more than the kernel has.
  for (int64_t axis = 2; axis < std::ssize(shape); ++axis)
    if (result->shape()[axis] != gradient->shape[axis])
      result = rewriter.add(op::Slice{axis, 0, gradient->shape[axis]}, {result});
  return swapFirstAxes(rewriter, result);
}

} // namespace

Graph lowerForExport(const Graph& graph) {
  static constexpr std::array<Rule, 8> rules = {
      findTapByTap,        spellOutNearZero, shiftUnsigned,    widenElements,
      negateBySubtracting, minPoolByMaxPool, spellOutWidePads, weightGradientByConv};
  Graph lowered = inlineRegions(graph);
  rewrite(lowered, rules);
  return lowered;
}

} // namespace graft::onnx
