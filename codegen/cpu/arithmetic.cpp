#include "codegen/cpu/arithmetic.h"

#include "codegen/cpu/lanes.h"

namespace graft::cpu {
namespace {

Lanes evaluate(ScalarOp op, const Lanes& a, const Lanes& b, const Lanes& c) {
  switch (op) {
#define GRAFT_CASE(Name, name, arity, domain, cost, formula)                                       \
  case ScalarOp::Name:                                                                             \
    return formula;
    GRAFT_SCALAR_OPS(GRAFT_CASE)
#undef GRAFT_CASE
  }
  return a;
}

/// A byte that is 0 or 1.
Expr asBoolean(const Lanes& x) {
  const Expr truth = x.type().is_bool() ? x.value : !(x == x.number(0)).value;
  return x.with(Halide::cast(Halide::UInt(8, x.type().lanes()), truth)).value;
}

Expr saturate(const Lanes& x, Halide::Type to) {
  const double pastLargest = std::ldexp(1.0, to.bits() - (to.is_int() ? 1 : 0));
  const Lanes atLeastSmallest = max(x, x.number(to.is_int() ? -pastLargest : 0));
  const Lanes truncated = x.with(Halide::cast(to, atLeastSmallest.value));
  const Lanes beyond = select(x.number(pastLargest) <= x, x.with(to.max()), truncated.number(0));
  return select(x < x.number(pastLargest), truncated, beyond).value;
}

} // namespace

Halide::Type storedType(DType dtype) {
  const int bits = static_cast<int>(8 * byteWidth(dtype));
  if (dtype == DType::BF16)
    return Halide::BFloat(bits);
  if (isFloat(dtype))
    return Halide::Float(bits);
  return isSignedInteger(dtype) ? Halide::Int(bits) : Halide::UInt(bits);
}

Halide::Type computedType(DType dtype) {
  return storedType(dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype);
}

Expr Arithmetic::literal(const Array& value, int lanes) const {
  const Halide::Type type = computedType(value.dtype()).with_lanes(lanes);
  if (type.is_float())
    return ir::make_const(type, value.reals()[0]);
  return ir::make_const(type, value.integers()[0]);
}

Expr Arithmetic::apply(ScalarOp op, DType result, const std::vector<Expr>& operands) const {
  const auto operand = [&](size_t i) {
    return Lanes{operands[std::min(i, operands.size() - 1)], &builder_, &variant_};
  };
  const Lanes value = evaluate(op, operand(0), operand(1), operand(2));
  return result == DType::Bool ? asBoolean(value) : value.value;
}

Expr Arithmetic::multiplyAdd(const Expr& a, const Expr& b, const Expr& c) const {
  return cpu::multiplyAdd({a, &builder_, &variant_}, {b, &builder_, &variant_},
                          {c, &builder_, &variant_})
      .value;
}

Expr Arithmetic::cast(const Expr& value, DType to) const {
  const Lanes x{value, &builder_, &variant_};
  const Halide::Type type = computedType(to).with_lanes(value.type().lanes());
  if (to == DType::Bool)
    return asBoolean(x);
  if (value.type().is_float() && !type.is_float())
    return saturate(x, type);
  return fromStored(toStored(builder_.let(Halide::cast(type, value)), to), to);
}

Expr Arithmetic::fromStored(const Expr& value, DType dtype) const {
  if (dtype == DType::Bool)
    return asBoolean({value, &builder_, &variant_});
  return builder_.let(Halide::cast(computedType(dtype).with_lanes(value.type().lanes()), value));
}

Expr Arithmetic::toStored(const Expr& value, DType dtype) const {
  return builder_.let(Halide::cast(storedType(dtype).with_lanes(value.type().lanes()), value));
}

} // namespace graft::cpu
