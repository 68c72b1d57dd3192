#include "codegen/stages/index_maps.h"

#include "passes/strides.h"

#include <numeric>

namespace graft {
namespace {

ReductionLoops reduceLoops(const op::Reduce& reduce, const Node& node) {
  ReductionLoops loops;
  loops.result = loops.stage.addAxes(node.result()->shape());
  Index operand = loops.result;
  for (int64_t axis : reduce.axes)
    operand[axis] = loops.stage.addAxis(node.operands[0]->shape()[axis], true);
  loops.operands = {operand};
  return loops;
}

ReductionLoops matMulLoops(const Node& node) {
  ReductionLoops loops;
  loops.result = loops.stage.addAxes(node.result()->shape());
  Index a = loops.result, b = loops.result;
  a.back() = b.end()[-2] = loops.stage.addAxis(node.operands[0]->shape().back(), true);
  loops.operands = {indexOfBroadcast(node.operands[0]->shape(), a),
                    indexOfBroadcast(node.operands[1]->shape(), b)};
  return loops;
}

/// Where a window at `position` reads for its `tap`, guarded against the padding.
Affine slide(Stage& stage, const op::Window& window, size_t axis, const Affine& position,
             const Affine& tap, int64_t extent) {
  const Affine index =
      position * window.stride(axis) + tap * window.dilation(axis) - window.padBefore(axis);
  stage.addGuard(index, extent);
  return index;
}

/// The operands are x, then the result and the window.
ReductionLoops poolLoops(const op::Window& window, const Shape& kernel, const Node& node) {
  ReductionLoops loops;
  loops.result = loops.stage.addAxes(node.result()->shape());
  Index operand = loops.result, taps;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    taps.push_back(loops.stage.addAxis(kernel[axis], true));
    operand[axis + 2] = slide(loops.stage, window, axis, operand[axis + 2], taps.back(),
                              node.operands[0]->shape()[axis + 2]);
  }
  loops.operands = {operand, loops.result, taps};
  loops.operands.resize(node.operands.size());
  return loops;
}

/// A convolution and its two gradients sum the same products `x * w -> y` into y, x or w.
struct ConvIndices {
  enum Into : uint8_t { X, W, Y };
  Index x, w, y;

  /// With the batch and channel axes.
  ConvIndices(Stage& stage, Into into, int64_t groups, const Shape& xShape, const Shape& wShape) {
    const int64_t outputs = wShape[0] / groups, inputs = wShape[1];
    const Affine sample = stage.addAxis(xShape[0], into == W);
    const Affine group = stage.addAxis(groups);
    const Affine output = group * outputs + stage.addAxis(outputs, into == X);
    const Affine input = stage.addAxis(inputs, into == Y);
    x = {sample, group * inputs + input};
    w = {output, input};
    y = {sample, output};
  }
};

ReductionLoops convLoops(const op::Conv& conv, ConvIndices::Into into, const Shape& xShape,
                         const Shape& wShape, const Shape& yShape) {
  Stage stage{.fill = conv.fill};
  ConvIndices at(stage, into, conv.groups, xShape, wShape);
  for (size_t axis = 2; axis < xShape.size(); ++axis) {
    at.y.push_back(stage.addAxis(yShape[axis], into == ConvIndices::W));
    at.w.push_back(stage.addAxis(wShape[axis], into == ConvIndices::Y));
    at.x.push_back(slide(stage, conv.window, axis - 2, at.y.back(), at.w.back(), xShape[axis]));
  }
  if (into == ConvIndices::W)
    return {stage, at.w, {at.x, at.y}};
  return {stage, at.y, {at.x, at.w}};
}

/// With a stride, the positions of x that leave the same remainder meet the same taps, and loops
/// over them need no division. This is a run of remainders whose taps lie side by side.
struct Phase {
  int64_t remainder, remainders;
  int64_t positions, taps;
  int64_t firstTap, shift; ///< The first position meets this tap at this position of y.
};

std::vector<Phase> phasesOf(const op::Window& window, size_t axis, int64_t size, int64_t taps) {
  const int64_t stride = window.stride(axis), dilation = window.dilation(axis);
  std::vector<Phase> phases;
  for (int64_t remainder = 0; remainder < std::min(stride, size); ++remainder) {
    const auto distance = [&](int64_t tap) {
      return remainder + window.padBefore(axis) - tap * dilation;
    };
    int64_t first = 0;
    while (first < taps && distance(first) % stride != 0)
      ++first;
    const Phase next{.remainder = remainder,
                     .remainders = 1,
                     .positions = ceilDiv(size - remainder, stride),
                     .taps = ceilDiv(taps - first, stride / std::gcd(stride, dilation)),
                     .firstTap = first,
                     .shift = distance(first) / stride};
    const auto continues = [&](const Phase& run) {
      return next.positions == run.positions && next.taps == run.taps &&
             (run.taps == 0 || (next.shift == run.shift && first == run.firstTap + run.remainders));
    };
    if (!phases.empty() && continues(phases.back()))
      ++phases.back().remainders;
    else
      phases.push_back(next);
  }
  return phases;
}

/// The loops for one phase of each spatial axis.
ReductionLoops phaseLoops(const op::ConvInputGradient& gradient, const Shape& wShape,
                          const Shape& yShape, const std::vector<Phase>& phases) {
  const op::Window& window = gradient.conv.window;
  const Shape& xShape = gradient.shape;
  Stage stage;
  if (std::ranges::count(phases, 0, &Phase::taps) > 0) {
    Index x = stage.addAxes({xShape[0], xShape[1]});
    for (size_t axis = 0; axis < phases.size(); ++axis) {
      x.push_back(stage.addAxis(phases[axis].positions) * window.stride(axis));
      x.back() += stage.addAxis(phases[axis].remainders) + phases[axis].remainder;
    }
    return {stage, x};
  }
  ConvIndices at(stage, ConvIndices::X, gradient.conv.groups, xShape, wShape);
  for (size_t axis = 0; axis < phases.size(); ++axis) {
    const Phase& phase = phases[axis];
    const int64_t stride = window.stride(axis), dilation = window.dilation(axis);
    const int64_t common = std::gcd(stride, dilation);
    const Affine position = stage.addAxis(phase.positions);
    const Affine offset = stage.addAxis(phase.remainders);
    const Affine tap = stage.addAxis(phase.taps, true);
    at.x.push_back(position * stride + offset + phase.remainder);
    at.w.push_back(tap * (stride / common) + offset + phase.firstTap);
    at.y.push_back(position + phase.shift - tap * (dilation / common));
    stage.addGuard(at.y.back(), yShape[axis + 2]);
  }
  return {stage, at.x, {at.y, at.w}};
}

std::vector<ReductionLoops> inputGradientLoops(const op::ConvInputGradient& gradient,
                                               const Shape& wShape, const Shape& yShape) {
  std::vector<std::vector<Phase>> phases;
  Shape counts;
  for (size_t axis = 2; axis < gradient.shape.size(); ++axis) {
    phases.push_back(phasesOf(gradient.conv.window, axis - 2, gradient.shape[axis], wShape[axis]));
    counts.push_back(std::ssize(phases.back()));
  }
  std::vector<ReductionLoops> all;
  forEachIndex(counts, [&](const Ints& index) {
    std::vector<Phase> chosen;
    for (size_t axis = 0; axis < index.size(); ++axis)
      chosen.push_back(phases[axis][index[axis]]);
    all.push_back(phaseLoops(gradient, wShape, yShape, chosen));
  });
  return all;
}

/// Those of a depthwise convolution's gradient, with the same taps for every channel.
std::vector<ReductionLoops> scatterLoops(const op::WindowScatter& scatter, Shape taps,
                                         const Shape& yShape) {
  taps.insert(taps.begin(), {yShape[1], 1});
  std::vector<ReductionLoops> all =
      inputGradientLoops({{scatter.window, yShape[1]}, scatter.shape}, taps, yShape);
  for (ReductionLoops& loops : all)
    if (const std::vector<Index> yw = loops.operands; !yw.empty())
      loops.operands = {yw[0], Index(yw[1].begin() + 2, yw[1].end()), yw[0]};
  return all;
}

Index indexThroughReshape(const Shape& from, const Shape& to, const Index& index) {
  Index result(from.size());
  for (const AxisGroup& group : reshapeGroups(from, to)) {
    Affine flat;
    for (int64_t axis : group.to)
      flat = flat * to[axis] + index[axis];
    result[group.from.back()] = flat;
  }
  return result;
}

} // namespace

std::vector<ReductionLoops> loopsOf(const Node& node) {
  const auto shapeOf = [&](size_t operand) { return node.operands[operand]->shape(); };
  if (const auto* reduce = node.as<op::Reduce>())
    return {reduceLoops(*reduce, node)};
  if (const auto* pool = node.as<op::WindowReduce>())
    return {poolLoops(pool->window, pool->kernel, node)};
  if (const auto* find = node.as<op::WindowFind>())
    return {poolLoops(find->window, shapeOf(2), node)};
  if (const auto* scatter = node.as<op::WindowScatter>())
    return scatterLoops(*scatter, shapeOf(1), shapeOf(0));
  if (const auto* conv = node.as<op::Conv>())
    return {convLoops(*conv, ConvIndices::Y, shapeOf(0), shapeOf(1), node.result()->shape())};
  if (const auto* gradient = node.as<op::ConvWeightGradient>())
    return {convLoops(gradient->conv, ConvIndices::W, shapeOf(0), gradient->shape, shapeOf(1))};
  if (const auto* gradient = node.as<op::ConvInputGradient>())
    return inputGradientLoops(*gradient, shapeOf(1), shapeOf(0));
  return {matMulLoops(node)};
}

Index indexThroughView(const Node& view, const Index& index) {
  const Shape& from = view.operands[0]->shape();
  Index result = index;
  if (const auto* transpose = view.as<op::Transpose>())
    for (size_t axis = 0; axis < index.size(); ++axis)
      result[transpose->order[axis]] = index[axis];
  else if (const auto* slice = view.as<op::Slice>())
    result[slice->axis] = index[slice->axis] * slice->step + slice->start;
  else if (view.is<op::Broadcast>())
    result = indexOfBroadcast(from, index);
  else
    result = indexThroughReshape(from, view.result()->shape(), index);
  return result;
}

Index indexOfBroadcast(const Shape& shape, const Index& index) {
  Index result(index.end() - std::ssize(shape), index.end());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 1)
      result[axis] = 0;
  return result;
}

} // namespace graft
