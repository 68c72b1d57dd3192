#include "frontend/resize.h"

#include "compiler/limits.h"
#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace graft::onnx {
namespace {

using Reals = std::vector<double>;

constexpr std::string_view cropping = "tf_crop_and_resize";

/// How one axis changes. Its scale is a fraction, so that places which are whole come out whole.
struct Axis {
  int64_t from, to;
  double numerator = 1, denominator = 1;
  double start = 0, end = 1; ///< The part of the axis that a crop takes.

  double scale() const { return numerator / denominator; }
  /// The length before it is rounded to `to`.
  double exactLength() const { return static_cast<double>(from) * numerator / denominator; }
};

/// Empty for an input that is left out, as an empty tensor also says.
Reals realsOf(Call& call, size_t index) {
  return call.hasInput(index) ? call.constant(index).reals() : Reals{};
}

int64_t checkedLength(double length) {
  if (std::isnan(length) || length < 0 || length > maxElements)
    fail("an axis cannot be resized to {}; the limit is {}", length, maxElements);
  return static_cast<int64_t>(length);
}

void applyScale(Axis& axis, double scale) {
  if (std::isnan(scale) || scale <= 0)
    fail("a scale is {}, but must be positive", scale);
  // In single precision 10 * 0.7 is 7, as the model's author meant, and not a little less.
  const auto lengthOf = [&](double part) {
    return checkedLength(static_cast<float>(static_cast<double>(axis.from) * part * scale));
  };
  axis.numerator = scale;
  axis.to = lengthOf(1);
  if (lengthOf(std::abs(axis.end - axis.start)) != axis.to)
    fail("runtimes and the standard disagree on the size of a crop with scales; give sizes");
}

void applySizes(const std::vector<Axis*>& chosen, const Reals& sizes, std::string_view policy) {
  for (size_t index = 0; index < sizes.size(); ++index) {
    Axis& axis = *chosen[index];
    axis.to = checkedLength(sizes[index]);
    if (axis.from == 0 && (axis.to != 0 || policy != "stretch"))
      fail("an empty axis cannot be resized");
    axis.numerator = sizes[index];
    axis.denominator = static_cast<double>(axis.from);
  }
  if (policy == "stretch")
    return;
  const auto [least, most] = std::ranges::minmax(chosen, {}, &Axis::scale);
  const Axis leader = policy == "not_larger" ? *least : *most;
  for (Axis* axis : chosen) {
    axis->numerator = leader.numerator;
    axis->denominator = leader.denominator;
    axis->to = checkedLength(axis->exactLength() + 0.5);
  }
}

struct Request {
  std::string_view coordinates = "asymmetric";
  Reals region, scales, sizes;
  std::optional<Ints> axes;
  std::string_view policy = "stretch";
};

std::vector<Axis> axesOf(const Tensor& x, const Request& request) {
  std::vector<Axis> axes;
  for (const int64_t size : x.shape())
    axes.push_back({size, size});
  const Ints named = request.axes.value_or(firstAxes(x.rank()));
  const size_t count = dsl::resolveAxes(named, x.rank()).size();
  if (request.scales.empty() == request.sizes.empty())
    fail("it must have either scales or sizes");
  if (request.scales.size() + request.sizes.size() != count)
    fail("it must have a scale or size for each of {} axes", count);
  if (request.coordinates == cropping && request.region.size() != 2 * count)
    fail("its roi must have a start and an end for each of {} axes", count);
  std::vector<Axis*> chosen;
  for (size_t index = 0; index < count; ++index) {
    Axis& axis = *chosen.emplace_back(&axes[x.axis(named[index])]);
    if (request.coordinates == cropping) {
      axis.start = request.region[index];
      axis.end = request.region[count + index];
    }
    if (!std::isfinite(axis.end - axis.start))
      fail("its roi is not finite");
    if (!request.scales.empty())
      applyScale(axis, request.scales[index]);
  }
  if (!request.sizes.empty())
    applySizes(chosen, request.sizes, request.policy);
  return axes;
}

/// Where each element of the result lies on the operand's axis.
Reals placesOf(const Axis& axis, std::string_view mode) {
  const auto from = static_cast<double>(axis.from), to = static_cast<double>(axis.to);
  const double steps = to - 1;
  const auto unscaled = [&](double place) { return place * axis.denominator / axis.numerator; };
  const auto placeOf = [&](double index) {
    if (mode == "asymmetric")
      return unscaled(index);
    if (mode == "align_corners")
      return to > 1 ? index * (from - 1) / steps : 0;
    if (mode == cropping)
      return axis.start * (from - 1) + (to > 1
                                            ? index * (axis.end - axis.start) * (from - 1) / steps
                                            : (axis.end - axis.start) * (from - 1) / 2);
    if (mode == "tf_half_pixel_for_nn")
      return unscaled(index + 0.5);
    if (mode == "pytorch_half_pixel" && to == 1)
      return 0.0;
    const double offset =
        mode == "half_pixel_symmetric" ? from / 2 * (1 - to / axis.exactLength()) : 0;
    return offset + unscaled(index + 0.5) - 0.5;
  };
  Reals places(computedElementCount({axis.to}));
  for (size_t index = 0; index < places.size(); ++index)
    places[index] = placeOf(static_cast<double>(index));
  return places;
}

/// Undoes the error of scales in single precision, which would move a place off a whole or a half.
double snapped(double place) {
  constexpr double precision = 1.0 / (1 << 24), mostMoved = 1e-3;
  const double half = std::round(2 * place) / 2;
  return std::abs(place - half) <= std::min((std::abs(place) + 0.5) * precision, mostMoved) ? half
                                                                                            : place;
}

Ints nearestPositions(const Reals& places, int64_t size, std::string_view mode) {
  const bool goesUp = mode == "ceil" || mode == "round_prefer_floor";
  const double shift = mode.starts_with("round") ? 0.5 : 0;
  Ints positions;
  for (const double place : places) {
    const double nearest =
        goesUp ? std::ceil(snapped(place) - shift) : std::floor(snapped(place) + shift);
    positions.push_back(
        static_cast<int64_t>(std::clamp(nearest, 0.0, static_cast<double>(size - 1))));
  }
  return positions;
}

struct Method {
  bool isNearest;
  std::string_view rounding; ///< Empty before opset 11.
  dsl::Filter filter;
  bool antialias = false;
  double extrapolation = 0;
};

Tensor nearest(const Tensor& x, const std::vector<Axis>& axes, const std::vector<Reals>& places,
               std::string_view rounding) {
  std::vector<Ints> positions;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    // What runtimes did before the standard said.
    const std::string_view customary = axes[axis].scale() < 1 ? "ceil" : "floor";
    positions.push_back(
        nearestPositions(places[axis], axes[axis].from, rounding.empty() ? customary : rounding));
  }
  return resample(x, positions);
}

Tensor interpolated(const Tensor& x, const std::vector<Axis>& axes,
                    const std::vector<Reals>& places, const Method& method) {
  // The last axis has the dearest reads, so it goes where the tensor is smallest.
  Ints order = firstAxes(x.rank());
  std::ranges::stable_sort(order, {}, [&](int64_t axis) {
    return axes[axis].to > axes[axis].from ? x.rank() - axis : 0;
  });
  const bool isWide = x.dtype() == DType::F64 || (!isFloat(x.dtype()) && byteWidth(x.dtype()) >= 4);
  Tensor y = cast(x, isWide ? DType::F64 : DType::F32);
  for (const int64_t axis : order) {
    dsl::Filter filter = method.filter;
    filter.width = method.antialias ? std::max(1 / axes[axis].scale(), 1.0) : 1;
    // A crop's places may be anywhere, but those outside are replaced afterwards.
    Reals near = places[axis];
    for (double& place : near)
      place = std::clamp(place, -1.0, static_cast<double>(axes[axis].from));
    y = interpolate(y, axis, near, filter);
  }
  return isFloat(x.dtype()) ? cast(y, x.dtype()) : saturate(round(y), x.dtype());
}

Tensor extrapolated(const Tensor& y, int64_t axis, const Reals& places, int64_t size,
                    double value) {
  Ints outside;
  for (const double place : places)
    outside.push_back(snapped(place) < 0 || snapped(place) > static_cast<double>(size - 1) ? 1 : 0);
  if (std::ranges::count(outside, 1) == 0)
    return y;
  const Tensor mask = y.scope().constant(Array::fromIntegers(DType::Bool, {y.size(axis)}, outside));
  return where(alongAxis(mask, y, axis), filled(y.scope(), y.dtype(), {}, value), y);
}

Tensor resize(Call& call, const Request& request, const Method& method) {
  const Tensor x = call.input(0);
  const std::vector<Axis> axes = axesOf(x, request);
  Shape shape;
  for (const Axis& axis : axes)
    shape.push_back(axis.to);
  if (elementCount(shape) == 0)
    return filled(call.scope(), x.dtype(), shape, 0);
  std::vector<Reals> places;
  for (const Axis& axis : axes) {
    // An axis that keeps its scale keeps its elements, even where the mode shifts by half of one.
    const bool isKept = axis.scale() == 1 && request.coordinates != cropping;
    places.push_back(placesOf(axis, isKept ? "asymmetric" : request.coordinates));
  }
  Tensor y = method.isNearest ? nearest(x, axes, places, method.rounding)
                              : interpolated(x, axes, places, method);
  if (request.coordinates == cropping)
    for (int64_t axis = 0; axis < x.rank(); ++axis)
      y = extrapolated(y, axis, places[axis], x.size(axis), method.extrapolation);
  return y;
}

Results importUpsample(Call& call) {
  const Reals scales = call.opset() < 9 ? call.required<Reals>("scales") : realsOf(call, 1);
  return resize(call, {.scales = scales},
                {call.choice("mode", {"nearest", "linear", "bilinear"}) == "nearest"});
}

Results importResize(Call& call) {
  if (call.opset() < 11)
    return importUpsample(call);
  Request request{
      .coordinates = call.choice("coordinate_transformation_mode",
                                 {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                  "align_corners", "asymmetric", "tf_half_pixel_for_nn", cropping}),
      .scales = realsOf(call, 2),
      .sizes = realsOf(call, 3),
      .axes = call.find<Ints>("axes"),
      .policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})};
  if (call.optionalInput(1) && request.coordinates == cropping)
    request.region = realsOf(call, 1);
  const std::string_view mode = call.choice("mode", {"nearest", "linear", "cubic"});
  const double coefficient = call.real("cubic_coeff_a", -0.75);
  return resize(call, request,
                {.isNearest = mode == "nearest",
                 .rounding = call.choice(
                     "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                 .filter = {.cubic = mode == "cubic" ? std::optional(coefficient) : std::nullopt,
                            .excludesOutside = call.flag("exclude_outside")},
                 .antialias = call.flag("antialias"),
                 .extrapolation = call.real("extrapolation_value", 0)});
}

} // namespace

OpTable resizeOps() { return {{"Resize", importResize}, {"Upsample", importUpsample}}; }

} // namespace graft::onnx
