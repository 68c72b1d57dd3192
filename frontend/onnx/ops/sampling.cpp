#include "frontend/sampling.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/ops/windows.h"
#include "frontend/training.h"

// Ops that read a map between its elements.

namespace graft::onnx {
namespace {

using dsl::Sampling;

Sampling samplingOf(Call& call, bool alignsCorners) {
  using enum Sampling::Filter;
  using enum Sampling::Outside;
  const std::string_view mode = call.opset() < 20
                                    ? call.choice("mode", {"bilinear", "nearest", "bicubic"})
                                    : call.choice("mode", {"linear", "nearest", "cubic"});
  const std::string_view padding = call.choice("padding_mode", {"zeros", "border", "reflection"});
  const Sampling::Outside mirror = alignsCorners ? MirrorAtCentre : MirrorAtEdge;
  return {mode.ends_with("linear")  ? Linear
          : mode.ends_with("cubic") ? Cubic
                                    : Nearest,
          padding == "zeros"    ? Zeros
          : padding == "border" ? Border
                                : mirror};
}

Results importGridSample(Call& call) {
  const Tensor x = call.input(0), grid = widened(call.inputOfRank(1, x.rank()));
  const Shape sizes = spatialSizes(x);
  const int64_t axes = std::ssize(sizes);
  if (grid.size(0) != x.size(0) || grid.size(-1) != axes || !isFloat(grid.dtype()))
    fail("the grid {} does not suit {}", toString(grid.value()->type), toString(x.shape()));
  const bool alignsCorners = call.flag("align_corners");
  Tensors coordinates;
  for (int64_t axis = 0; axis < axes; ++axis) {
    // The grid runs from -1 to 1, and has the last axis first.
    const Tensor fromEdge = flatten(elementAt(grid, -1, axes - 1 - axis)) + 1;
    const auto size = static_cast<double>(sizes[axis]);
    coordinates.push_back(alignsCorners ? fromEdge * ((size - 1) / 2)
                                        : fromEdge * (size / 2) - 0.5);
  }
  Shape shape(grid.shape().begin(), grid.shape().end() - 1);
  shape.insert(shape.begin() + 1, x.size(1));
  return reshape(sampleAt(x, coordinates, samplingOf(call, alignsCorners)), shape);
}

/// RoiAlign's terms are [1, C, samples down, taps down, samples across, taps across, boxes, rows,
/// columns].
class RegionSampler {
public:
  explicit RegionSampler(Call& call)
      : call_(call), x_(call.inputOfRank(0, 4)),
        boxes_(widened(call.inputOfShape(1, {call.input(2).size(0), 4}))),
        averages_(call.choice("mode", {"avg", "max"}) == "avg"),
        halfPixel_(call.opset() >= 16 &&
                   call.choice("coordinate_transformation_mode",
                               {"half_pixel", "output_half_pixel"}) == "half_pixel") {}

  Tensor run() {
    const dsl::Taps pictures{along(naturalPositionsOf(call_.input(2), x_.size(0)), boxAxis),
                             scalarLike(boxes_, 1)};
    const Tensor terms = weighTaps(unsqueeze(transpose(x_, 0, 1), {0}),
                                   {pictures, tapsAlong(0, call_.integer("output_height", 1)),
                                    tapsAlong(1, call_.integer("output_width", 1))});
    // The standard's maximum is over the weighted taps, not over the samples that they add up to.
    const Ints tapAxes = {2, 3, 4, 5};
    const Tensor pooled = averages_ ? sum(terms, tapAxes) : largest(terms, tapAxes);
    return cast(transpose(squeeze(pooled, {0, 2, 3, 4, 5}), 0, 1), x_.dtype());
  }

private:
  static constexpr int64_t boxAxis = 6, rank = 9;

  static Tensor along(const Tensor& list, int64_t axis) {
    Shape shape(rank, 1);
    shape[axis] = list.size(0);
    return reshape(list, shape);
  }
  Tensor counting(int64_t count, int64_t axis) const {
    return along(countTo(call_.scope(), count, boxes_.dtype()), axis);
  }

  dsl::Taps tapsAlong(int64_t axis, int64_t bins) {
    const int64_t size = x_.size(2 + axis), ratio = call_.integer("sampling_ratio", 0);
    if (bins < 1)
      fail("its output's height and width must be at least 1");
    const auto corner = [&](int64_t first) {
      return along(elementAt(boxes_, 1, first + 1 - axis), boxAxis) *
                 call_.real("spatial_scale", 1) -
             (halfPixel_ ? 0.5 : 0);
    };
    const Tensor start = corner(0), length = corner(2) - start;
    const Tensor bin = (halfPixel_ ? length : max(length, 1)) / static_cast<double>(bins);

    // With no ratio, a bin has a sample for each element. There is room for a box a little larger
    // than the map, and a larger one counts as an index out of range.
    const int64_t room = ratio > 0 ? ratio : ceilDiv(size + size / 4 + 2, bins);
    const Tensor count =
        ratio > 0 ? scalarLike(bin, static_cast<double>(ratio))
                  : stopGradient(cast(positionsOf(cast(ceil(max(bin, 0)), DType::I32), room + 1),
                                      bin.dtype()));
    const Tensor samples = counting(room, 2 + 2 * axis), used = max(count, 1);
    // Spare samples repeat the last, which changes no maximum.
    const Tensor at = start + counting(bins, boxAxis + 1 + axis) * bin +
                      (min(samples, used - 1) + 0.5) * bin / used;

    const auto end = static_cast<double>(size);
    dsl::Taps taps =
        tapsAt(clip(at, 0, end - 1), size, 3 + 2 * axis, {.outside = Sampling::Outside::Border});
    const Tensor isSpare = lessEqual(count, averages_ ? samples : scalarLike(count, 0));
    taps.isVoid = logicalOr(logicalOr(less(at, -1), greater(at, end)), isSpare);
    taps.weights = averages_ ? taps.weights / used : taps.weights;
    return taps;
  }

  Call& call_;
  Tensor x_, boxes_;
  bool averages_, halfPixel_;
};

Results importRoiAlign(Call& call) { return RegionSampler(call).run(); }

/// Samples what each tap of each window sees, and then convolves those as channels.
Results importDeformConv(Call& call) {
  const Tensor x = call.input(0), weights = call.inputOfRank(1, x.rank());
  const op::Conv conv = convolutionOf(call, weights);
  const op::Window& window = conv.window;
  const int64_t groups = conv.groups;
  const Shape kernel = spatialSizes(weights), sizes = window.resultSizes(spatialSizes(x), kernel);
  const int64_t sets = call.integer("offset_group", 1), axes = std::ssize(sizes);
  if (sets < 1 || sets > x.size(1) || x.size(1) % sets != 0)
    fail("{} channels cannot share {} groups of offsets", x.size(1), sets);
  const auto mapsOf = [](int64_t batch, int64_t channels, Shape shape) {
    shape.insert(shape.begin(), {batch, channels});
    return shape;
  };
  const int64_t maps = x.size(0) * sets, taps = elementCount(kernel), points = elementCount(sizes);
  const Tensor offsets =
      reshape(widened(call.inputOfShape(2, mapsOf(x.size(0), sets * taps * axes, sizes))),
              {maps, taps, axes, points});
  // The position along one axis of every element of `shape`, in row-major order.
  const auto positionsIn = [&](const Shape& shape, int64_t axis) {
    Shape list(axes, 1);
    list[axis] = shape[axis];
    return flatten(
        broadcast(reshape(countTo(call.scope(), shape[axis], offsets.dtype()), list), shape), 0);
  };
  Tensors coordinates;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Tensor starts = positionsIn(sizes, axis) * static_cast<double>(window.stride(axis)) -
                          static_cast<double>(window.padBefore(axis));
    const Tensor reaches =
        unsqueeze(positionsIn(kernel, axis), {1}) * static_cast<double>(window.dilation(axis));
    coordinates.push_back(flatten(elementAt(offsets, 2, axis) + (starts + reaches)));
  }
  Tensor samples =
      sampleAt(reshape(x, mapsOf(maps, x.size(1) / sets, spatialSizes(x))), coordinates);
  if (call.hasInput(4))
    samples = samples * reshape(call.inputOfShape(4, mapsOf(x.size(0), sets * taps, sizes)),
                                {maps, 1, taps * points});
  const Tensor y =
      convolve(reshape(samples, mapsOf(x.size(0), x.size(1) * taps, sizes)),
               reshape(weights, mapsOf(weights.size(0), weights.size(1) * taps, Shape(axes, 1))),
               {.groups = groups});
  return call.hasInput(3) ? addBias(y, call.input(3)) : y;
}

} // namespace

OpTable samplingOps() {
  return {
      {"DeformConv", importDeformConv},
      {"GridSample", importGridSample},
      {"RoiAlign", importRoiAlign},
  };
}

} // namespace graft::onnx
