#include "codegen/cpu/lanes.h"

namespace graft::cpu {
namespace {

Lanes strict(ir::Call::IntrinsicOp op, Halide::Type type, const Lanes& a, const Lanes& b) {
  return a.with(ir::Call::make(type, op, {a.value, b.value}, ir::Call::PureIntrinsic));
}

/// Halide leaves signed overflow undefined, so integers are computed unsigned.
template <typename Node>
Lanes arithmetic(ir::Call::IntrinsicOp op, const Lanes& a, const Lanes& b) {
  if (a.type().is_float())
    return strict(op, a.type(), a, b);
  const Halide::Type bits = a.type().with_code(halide_type_uint);
  return a.with(
      Halide::cast(a.type(), Node::make(Halide::cast(bits, a.value), Halide::cast(bits, b.value))));
}

/// LLVM is told that a cast or a fused multiply-add gives no infinity, so it would decide any
/// comparison with a constant one. It cannot know that a task's number is never negative.
Lanes hideInfinity(const Lanes& a) {
  if (!std::isinf(ir::as_const_float(a.value).value_or(0)))
    return a;
  const Lanes bits = a.reinterpretAs(Halide::UInt(a.type().bits()));
  const Expr zero = ir::Variable::make(Halide::Int(32), "first_task") >> 31;
  return bits.with(bits.value | Halide::cast(bits.type(), zero)).reinterpretAs(a.type());
}

template <typename Node>
Lanes comparison(ir::Call::IntrinsicOp op, const Lanes& a, const Lanes& b) {
  if (a.type().is_float())
    return strict(op, Halide::Bool(a.type().lanes()), hideInfinity(a), hideInfinity(b));
  return a.with(Node::make(a.value, b.value));
}

bool isNumber(const Lanes& a) {
  const std::optional<double> constant = ir::as_const_float(a.value);
  return constant && !std::isnan(*constant);
}

/// ARM's instructions give NaN for either operand, and x86's only for the second.
template <typename Node>
Lanes extreme(ir::Call::IntrinsicOp op, const Lanes& a, const Lanes& b) {
  if (!a.type().is_float())
    return a.with(Node::make(a.value, b.value));
  if (isNumber(b))
    return strict(op, a.type(), b, a);
  Lanes result = strict(op, a.type(), a, b);
  if (isNumber(a) || a.variant->instructionSet == InstructionSet::Neon)
    return result;
  return select(isNan(a), a, result);
}

Lanes asUnsigned(const Lanes& a) { return a.reinterpretAs(Halide::UInt(a.type().bits())); }

Lanes magnitudeBits(const Lanes& a) {
  const Lanes bits = asUnsigned(a);
  return bits.with(bits.value << 1 >> 1).reinterpretAs(Halide::Int(a.type().bits()));
}

/// The processor's own shifts are undefined from the type's width on.
Lanes lastBitOrFewer(const Lanes& count) {
  const Lanes bits = asUnsigned(count);
  return min(bits, bits.number(count.type().bits() - 1));
}

Lanes unlessShiftedOut(const Lanes& shifted, const Lanes& count) {
  return select(asUnsigned(count) == lastBitOrFewer(count), shifted, shifted.number(0));
}

} // namespace

/// By the bits, since LLVM is told that a fused multiply-add never gives NaN.
Lanes isNan(const Lanes& a) { return magnitudeBits(a.number(HUGE_VAL)) < magnitudeBits(a); }

Lanes operator+(const Lanes& a, const Lanes& b) {
  return arithmetic<ir::Add>(ir::Call::strict_add, a, b);
}
Lanes operator-(const Lanes& a, const Lanes& b) {
  return arithmetic<ir::Sub>(ir::Call::strict_sub, a, b);
}
Lanes operator*(const Lanes& a, const Lanes& b) {
  return arithmetic<ir::Mul>(ir::Call::strict_mul, a, b);
}
Lanes operator-(const Lanes& a) { return a.number(-0.0) - a; }

Lanes divide(const Lanes& a, const Lanes& b) {
  if (a.type().is_float())
    return strict(ir::Call::strict_div, a.type(), a, b);
  // The processor traps on a divisor of 0, and on the most negative number over -1.
  const Lanes zero = a.number(0), one = a.number(1);
  const Lanes negates = a.type().is_int() ? b == a.number(-1) : one == zero;
  const Lanes safe = select(b == zero, one, select(negates, one, b));
  const Lanes quotient = a.with(ir::Call::make(a.type(), ir::Call::div_round_to_zero,
                                               {a.value, safe.value}, ir::Call::PureIntrinsic));
  return select(b == zero, zero, select(negates, -a, quotient));
}

Lanes multiplyAdd(const Lanes& a, const Lanes& b, const Lanes& c) {
  // Only Halide's relaxed operators fuse. They would fold away an infinity, or a product with zero.
  const auto isSafe = [](const Lanes& x) {
    return std::isnormal(ir::as_const_float(x.value).value_or(1));
  };
  if (!a.type().is_float() || !isSafe(a) || !isSafe(b) || !isSafe(c))
    return a * b + c;
  return a.with(ir::Add::make(c.value, ir::Mul::make(a.value, b.value)));
}

Lanes operator&(const Lanes& a, const Lanes& b) { return a.with(a.value & b.value); }
Lanes operator|(const Lanes& a, const Lanes& b) { return a.with(a.value | b.value); }
Lanes operator^(const Lanes& a, const Lanes& b) { return a.with(a.value ^ b.value); }

Lanes shiftLeft(const Lanes& a, const Lanes& count) {
  const Lanes shifted = a.with(asUnsigned(a).value << lastBitOrFewer(count).value);
  return unlessShiftedOut(shifted.reinterpretAs(a.type()), count);
}

Lanes shiftRight(const Lanes& a, const Lanes& count) {
  const Lanes shifted = a.with(a.value >> lastBitOrFewer(count).value);
  return a.type().is_int() ? shifted : unlessShiftedOut(shifted, count);
}

Lanes operator<(const Lanes& a, const Lanes& b) {
  return comparison<ir::LT>(ir::Call::strict_lt, a, b);
}
/// On x86, Halide's own is true of a NaN.
Lanes operator<=(const Lanes& a, const Lanes& b) { return a.with((a < b).value || (a == b).value); }
Lanes operator==(const Lanes& a, const Lanes& b) {
  if (a.type().is_float() && a.value.same_as(b.value))
    return a.with(!isNan(a).value);
  return comparison<ir::EQ>(ir::Call::strict_eq, a, b);
}

Lanes select(const Lanes& condition, const Lanes& a, const Lanes& b) {
  const Expr mask =
      condition.type().is_bool() ? condition.value : condition.value != condition.number(0).value;
  return a.with(ir::Select::make(mask, a.value, b.value));
}

Lanes max(const Lanes& a, const Lanes& b) { return extreme<ir::Max>(ir::Call::strict_max, a, b); }
Lanes min(const Lanes& a, const Lanes& b) { return extreme<ir::Min>(ir::Call::strict_min, a, b); }

Lanes abs(const Lanes& a) {
  if (!a.type().is_float())
    return select(a < a.number(0), -a, a);
  return magnitudeBits(a).reinterpretAs(a.type());
}

Lanes floor(const Lanes& a) { return a.with(Halide::floor(a.value)); }

/// `Halide::sqrt` takes only scalars.
Lanes sqrt(const Lanes& a) {
  return a.with(ir::Call::make(a.type(), "sqrt_f" + std::to_string(a.type().bits()), {a.value},
                               ir::Call::PureExtern));
}

} // namespace graft::cpu
