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

/// Rounds to even. A NaN is only cut short and made quiet, since rounding could carry out of it.
Expr toBFloat(const Lanes& x) {
  const Lanes bits = x.reinterpretAs(Halide::UInt(32));
  const Lanes rounded = bits.with(bits.value + 0x7fff + (bits.value >> 16 & 1));
  const Lanes wide = select(isNan(x), bits.with(bits.value | 1 << 22), rounded);
  return Halide::cast(Halide::UInt(16, x.type().lanes()), wide.value >> 16);
}

/// Rounds to even, for a processor on which Halide has no instruction for it.
Expr toHalf(const Lanes& x) {
  const Halide::Type word = Halide::UInt(32);
  const Lanes magnitude = min(abs(x), x.number(0x1p16)), smallestNormal = x.number(0x1p-14);
  // Adding a power of two leaves the ten bits of the fraction at the bottom of the sum.
  const Lanes exponent = x.with(max(magnitude, smallestNormal).reinterpretAs(word).value >> 23);
  const Lanes rounder = x.with((exponent.value + 13) << 23).reinterpretAs(x.type());
  const Lanes fraction = (magnitude + rounder).reinterpretAs(word) - rounder.reinterpretAs(word);
  const Lanes bits = x.with(((exponent.value - 113) << 10) + fraction.value);
  const Expr sign = x.reinterpretAs(word).value >> 31 << 15;
  const Expr half = Halide::cast(Halide::UInt(16, x.type().lanes()),
                                 select(isNan(x), bits.number(0x7e00), bits).value | sign);
  return x.with(half).reinterpretAs(Halide::Float(16)).value;
}

} // namespace

Halide::Type storedType(DType dtype) {
  const int bits = static_cast<int>(8 * byteWidth(dtype));
  if (isFloat(dtype) && dtype != DType::BF16)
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

Expr Arithmetic::bitCast(const Expr& value, DType from, DType to) const {
  const Lanes stored{toStored(value, from), &builder_, &variant_};
  return fromStored(stored.reinterpretAs(storedType(to)).value, to);
}

// Where Halide would have to emulate a half-precision cast, it would print a warning each time.

Expr Arithmetic::fromStored(const Expr& value, DType dtype) const {
  const Lanes x{value, &builder_, &variant_};
  const int lanes = value.type().lanes();
  if (dtype == DType::Bool)
    return asBoolean(x);
  if (dtype == DType::BF16)
    return x.with(Halide::cast(Halide::UInt(32, lanes), value) << 16)
        .reinterpretAs(Halide::Float(32))
        .value;
  if (dtype == DType::F16 && variant_.instructionSet == InstructionSet::Neon)
    return builder_.let(ir::float16_to_float32(value));
  return builder_.let(Halide::cast(computedType(dtype).with_lanes(lanes), value));
}

Expr Arithmetic::toStored(const Expr& value, DType dtype) const {
  if (dtype == DType::BF16)
    return builder_.let(toBFloat({value, &builder_, &variant_}));
  if (dtype == DType::F16 && variant_.instructionSet == InstructionSet::Neon)
    return builder_.let(toHalf({value, &builder_, &variant_}));
  return builder_.let(Halide::cast(storedType(dtype).with_lanes(value.type().lanes()), value));
}

} // namespace graft::cpu
