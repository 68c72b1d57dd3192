#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace graft::onnx {
namespace {

Array listOf(const Ints& values) {
  return Array::fromIntegers(DType::I64, {std::ssize(values)}, values);
}

Array constantValue(Call& call) {
  if (const auto tensor = call.find<Array>("value"))
    return *tensor;
  if (const auto integer = call.findUnbounded<int64_t>("value_int"))
    return listOf({*integer}).reshaped({});
  if (const auto integers = call.findUnbounded<Ints>("value_ints"))
    return listOf(*integers);
  if (const auto real = call.find<double>("value_float"))
    return Array::filled(DType::F32, {}, *real);
  if (const auto reals = call.find<std::vector<double>>("value_floats"))
    return Array::fromReals(DType::F32, {std::ssize(*reals)}, *reals);
  fail("only dense numeric values are supported");
}

Results importConstant(Call& call) { return call.scope().constant(constantValue(call)); }

Results importConstantOfShape(Call& call) {
  const Array value = call.find<Array>("value").value_or(Array::filled(DType::F32, {}, 0));
  return broadcast(call.scope().constant(value.reshaped({})), call.integers(0));
}

Results importShape(Call& call) {
  const Shape shape = call.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(call.findUnbounded<int64_t>("start").value_or(0));
  const int64_t end = std::max(start, clamped(call.findUnbounded<int64_t>("end").value_or(rank)));
  return call.scope().constant(listOf({shape.begin() + start, shape.begin() + end}));
}

Results importSize(Call& call) {
  return call.scope().constant(listOf({elementCount(call.input(0).shape())}).reshaped({}));
}

Results importRange(Call& call) {
  // A long double holds every 64-bit integer.
  const auto number = [&](size_t index) -> long double {
    const Array value = call.constant(index).reshaped({});
    if (isFloat(value.dtype()))
      return value.reals()[0];
    return value.integers()[0];
  };
  const Tensor start = widened(call.scalarInput(0)), delta = widened(call.scalarInput(2));
  call.ignore("stash_type");
  long double steps = (number(1) - number(0)) / number(2);
  // Rounded as the type rounds, 0.3 / 0.1 is three steps and not a little more.
  if (isFloat(start.dtype()))
    steps = Array::filled(start.dtype(), {}, static_cast<double>(steps)).reals()[0];
  if (!std::isfinite(steps) || steps > maxElements)
    fail("the range has more than {} elements", maxElements);
  const auto count = static_cast<int64_t>(std::max(std::ceil(steps), 0.0L));
  return cast(start + countTo(call.scope(), count, start.dtype()) * delta, call.input(0).dtype());
}

} // namespace

OpTable constantOps() {
  return {
      {"Constant", importConstant}, {"ConstantOfShape", importConstantOfShape},
      {"Range", importRange},       {"Shape", importShape},
      {"Size", importSize},
  };
}

} // namespace graft::onnx
