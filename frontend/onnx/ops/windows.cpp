#include "frontend/onnx/ops/windows.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/ops/unpooling.h"

#include <algorithm>

namespace graft::onnx {
namespace {

using dsl::reachOf;

enum class AutoPad : uint8_t { None, Valid, SameUpper, SameLower };

AutoPad autoPadOf(Call& call) {
  const std::string_view text =
      call.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (text.starts_with("SAME"))
    return text == "SAME_UPPER" ? AutoPad::SameUpper : AutoPad::SameLower;
  return text == "VALID" ? AutoPad::Valid : AutoPad::None;
}

bool isSame(AutoPad mode) { return mode == AutoPad::SameUpper || mode == AutoPad::SameLower; }

/// As the attributes give it, with a pad for each end of each axis.
op::Window declaredWindow(Call& call, const Shape& kernel) {
  op::Window window{call.ints("strides"), call.ints("dilations"), call.ints("pads")};
  checkWindow(call.input(0), window, kernel);
  window.pads.resize(2 * kernel.size());
  if (autoPadOf(call) != AutoPad::None && std::ranges::max(window.pads) > 0)
    fail("it has both auto_pad and pads");
  return window;
}

/// An odd one goes at the end for SAME_UPPER, and otherwise at the start.
void sharePadding(op::Window& window, size_t axis, int64_t total, AutoPad mode) {
  window.pads[axis] = mode == AutoPad::SameUpper ? total / 2 : total - total / 2;
  window.pads[window.pads.size() / 2 + axis] = total - window.pads[axis];
}

op::Window windowOf(Call& call, const Shape& kernel) {
  op::Window window = declaredWindow(call, kernel);
  const AutoPad mode = autoPadOf(call);
  if (!isSame(mode))
    return window;
  const Shape sizes = spatialSizes(call.input(0));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t lastStart = roundUp(sizes[axis], window.stride(axis)) - window.stride(axis);
    const int64_t overhang = lastStart + reachOf(window, kernel, axis) - sizes[axis];
    sharePadding(window, axis, std::max<int64_t>(overhang, 0), mode);
  }
  return window;
}

Shape kernelOf(Call& call, const Tensor& weights) {
  Shape kernel = spatialSizes(weights);
  if (call.find<Ints>("kernel_shape").value_or(kernel) != kernel)
    fail("kernel_shape contradicts the weights, which are {}", toString(weights.shape()));
  return kernel;
}

Tensor withBias(Call& call, const Tensor& y) {
  return call.hasInput(2) ? addBias(y, call.input(2)) : y;
}

Results importConv(Call& call) {
  const Tensor weights = call.input(1);
  return withBias(call, convolve(call.input(0), weights, convolutionOf(call, weights)));
}

/// One number for each spatial axis, or none.
Ints perAxis(Call& call, std::string_view name, size_t axes) {
  Ints list = call.ints(name);
  if (!list.empty() && (list.size() != axes || std::ranges::min(list) < 0))
    fail("{} {} does not suit {} spatial axes", name, toString(list), axes);
  return list;
}

/// Shares out how much must be cropped from one axis of a transposed convolution.
void shareCropping(Call& call, op::Window& window, size_t axis, int64_t total) {
  const AutoPad mode = autoPadOf(call);
  if (total < 0 && isSame(mode))
    fail("SAME padding with a stride longer than the kernel is not supported");
  if (total > 0 && total % 2 != 0 && call.opset() < 11)
    fail("before opset 11, runtimes and the standard disagree on which end loses an odd pad");
  // A result that is larger than the windows reach grows at the end.
  sharePadding(window, axis, std::max<int64_t>(total, 0), mode);
  window.pads[window.pads.size() / 2 + axis] += std::min<int64_t>(total, 0);
}

Results importConvTranspose(Call& call) {
  const Shape kernel = kernelOf(call, call.input(1)), sizes = spatialSizes(call.input(0));
  op::Window window = declaredWindow(call, kernel);
  const Ints extra = perAxis(call, "output_padding", sizes.size());
  const Shape wanted = perAxis(call, "output_shape", sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t added = extra.empty() ? 0 : extra[axis], stride = window.stride(axis);
    const int64_t whole = (sizes[axis] - 1) * stride + reachOf(window, kernel, axis) + added;
    if (!wanted.empty())
      shareCropping(call, window, axis, whole - wanted[axis]);
    else if (isSame(autoPadOf(call)))
      shareCropping(call, window, axis, whole - sizes[axis] * stride);
    window.pads[sizes.size() + axis] -= added;
  }
  const op::Conv conv{window, call.integer("group", 1)};
  return withBias(call, convolveTransposed(call.input(0), call.input(1), conv));
}

Results importMaxPool(Call& call) {
  const dsl::Pool pool = poolOf(call);
  const Tensor x = call.input(0), maxima = maxPool(x, pool);
  const bool columnMajor = call.flag("storage_order");
  return call.hasOutput(1) ? Tensors{maxima, indicesOfMaxima(x, maxima, pool, columnMajor)}
                           : Tensors{maxima};
}

Results importAveragePool(Call& call) {
  dsl::Pool pool = poolOf(call);
  pool.countPadding = call.flag("count_include_pad");
  return averagePool(call.input(0), pool);
}

Results importLpPool(Call& call) {
  const Tensor x = call.input(0);
  const int64_t order = call.integer("p", 2);
  return cast(root(sumPool(magnitudeToThe(widened(x), order), poolOf(call)), order), x.dtype());
}

/// A transposed convolution, in which each element of a block has a filter with a single 1.
Results importCol2Im(Call& call) {
  const Tensor x = call.inputOfRank(0, 3);
  const Shape sizes = call.integers(1), block = call.integers(2);
  const int64_t taps = elementCount(block);
  if (sizes.empty() || sizes.size() != block.size() || elementCount(sizes) == 0 || taps == 0 ||
      x.size(1) % taps != 0)
    fail("blocks of {} do not suit {} and an image of {}", toString(block), toString(x.shape()),
         toString(sizes));
  const op::Window window{call.ints("strides"), call.ints("dilations"), call.ints("pads")};
  const auto after = [](int64_t first, int64_t second, Shape shape) {
    shape.insert(shape.begin(), {first, second});
    return shape;
  };
  const int64_t channels = x.size(1) / taps, maps = x.size(0) * channels;
  const Tensor positions = countTo(call.scope(), taps);
  const Tensor filters =
      reshape(cast(equal(positions, unsqueeze(positions, {1})), x.dtype()), after(taps, 1, block));
  const Tensor blocks = reshape(x, after(maps, taps, window.resultSizes(sizes, block)));
  const Tensor y =
      call.scope().apply(op::ConvInputGradient{{window}, after(maps, 1, sizes)}, {blocks, filters});
  return reshape(y, after(x.size(0), channels, sizes));
}

Results importCausalConvWithState(Call& call) {
  const Tensor x = call.inputOfRank(0, 3), weights = call.inputOfRank(1, 3);
  const int64_t dilation = call.opset() < 29 ? 1 : call.integer("dilation", 1);
  if (dilation < 1 || weights.size(2) < 1)
    fail("its dilation and its kernel's size must be positive");
  const Shape shape{x.size(0), x.size(1), (weights.size(2) - 1) * dilation};
  const Tensor past =
      call.hasInput(3) ? call.inputOfShape(3, shape) : filled(call.scope(), x.dtype(), shape, 0);
  const Tensor whole = dsl::concat({past, x}, 2);
  const op::Conv conv{.window = {.dilations = {dilation}}, .groups = x.size(1)};
  // The state alone is shorter than the window.
  const Tensor y = withBias(call, x.size(2) == 0 ? x : convolve(whole, weights, conv));
  const bool activates = call.choice("activation", {"none", "silu", "swish"}) != "none";
  return Tensors{activates ? silu(y) : y, slice(whole, 2, x.size(2), shape[2])};
}

} // namespace

dsl::Pool poolOf(Call& call) {
  const auto kernel = call.required<Ints>("kernel_shape");
  // With auto_pad, the standard's sizes are the same in either mode.
  const bool ceilMode = call.flag("ceil_mode") && autoPadOf(call) == AutoPad::None;
  return {kernel, windowOf(call, kernel), ceilMode};
}

op::Conv convolutionOf(Call& call, const Tensor& weights) {
  return {windowOf(call, kernelOf(call, weights)), call.integer("group", 1)};
}

OpTable windowOps() {
  return {
      {"AveragePool", importAveragePool},
      {"CausalConvWithState", importCausalConvWithState},
      {"Col2Im", importCol2Im},
      {"Conv", importConv},
      {"ConvTranspose", importConvTranspose},
      {"LpPool", importLpPool},
      {"MaxPool", importMaxPool},
  };
}

} // namespace graft::onnx
