#include "codegen/cpu/arithmetic.h"

#include <cmath>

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
Lanes asBoolean(const Lanes& x) {
  return (x.dtype == DType::Bool ? x : !(x == x.number(0))).to(DType::U8);
}

Lanes saturate(const Lanes& x, DType to) {
  const bool isSigned = isSignedInteger(to);
  const double pastLargest =
      std::ldexp(1.0, 8 * static_cast<int>(byteWidth(to)) - (isSigned ? 1 : 0));
  const Lanes truncated = max(x, x.number(isSigned ? -pastLargest : 0)).to(to);
  const Lanes largest = truncated.integer(isSigned ? INT64_MAX >> (64 - truncated.bits()) : -1);
  return select(x < x.number(pastLargest), truncated,
                select(x.number(pastLargest) <= x, largest, truncated.number(0)));
}

/// Rounds to even. A NaN is only cut short and made quiet, since rounding could carry out of it.
Lanes toBFloat(const Lanes& x) {
  if (x.builder->variant().has(GraftAvx512Bf16) && x.count() % 16 == 0)
    return x.to(DType::BF16).bitsAs(DType::U16);
  const Lanes bits = x.bitsAs(DType::U32);
  const Lanes rounded = bits + bits.integer(0x7fff) + (bits >> 16 & bits.integer(1));
  return (select(isNan(x), bits | bits.integer(1 << 22), rounded) >> 16).to(DType::U16);
}

} // namespace

DType storedType(DType dtype) {
  if (dtype == DType::Bool)
    return DType::U8;
  return dtype == DType::BF16 ? DType::U16 : dtype;
}

DType computedType(DType dtype) {
  return storedType(dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype);
}

Lanes fromStored(const Lanes& value, DType dtype) {
  if (dtype == DType::Bool)
    return asBoolean(value);
  if (dtype == DType::BF16)
    return (value.to(DType::U32) << 16).bitsAs(DType::F32);
  return value.to(computedType(dtype));
}

Lanes toStored(const Lanes& value, DType dtype) {
  return dtype == DType::BF16 ? toBFloat(value) : value.to(storedType(dtype));
}

Lanes literal(Builder& builder, const Array& value, int lanes) {
  const Lanes zeros = builder.zeros(computedType(value.dtype()), lanes);
  return isFloat(value.dtype()) ? zeros.number(value.reals()[0])
                                : zeros.integer(value.integers()[0]);
}

Lanes compute(ScalarOp op, DType result, const std::vector<Lanes>& operands) {
  const auto operand = [&](size_t i) { return operands[std::min(i, operands.size() - 1)]; };
  const Lanes value = evaluate(op, operand(0), operand(1), operand(2));
  return result == DType::Bool ? asBoolean(value) : value;
}

Lanes cast(const Lanes& value, DType to) {
  if (to == DType::Bool)
    return asBoolean(value);
  if (isFloat(value.dtype) && !isFloat(to))
    return saturate(value, to);
  return fromStored(toStored(value.to(computedType(to)), to), to);
}

Lanes bitCast(const Lanes& value, DType from, DType to) {
  return fromStored(toStored(value, from).bitsAs(storedType(to)), to);
}

} // namespace graft::cpu
