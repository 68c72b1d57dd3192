#pragma once

#include "codegen/cpu/builder.h"
#include "codegen/target.h"

namespace graft::cpu {

/// A vector that the formulas of the scalar ops compute with. Each operator emits one strict
/// operation, and a number stands for a vector of the other operand's type.
struct Lanes {
  Expr value;
  Builder* builder;
  const Variant* variant;

  Halide::Type type() const { return value.type(); }
  Lanes with(const Expr& result) const { return {builder->let(result), builder, variant}; }
  Lanes number(double x) const { return {ir::make_const(type(), x), builder, variant}; }
  Lanes reinterpretAs(Halide::Type element) const {
    return with(Halide::reinterpret(element.with_lanes(type().lanes()), value));
  }
};

Lanes operator+(const Lanes& a, const Lanes& b);
Lanes operator-(const Lanes& a, const Lanes& b);
Lanes operator*(const Lanes& a, const Lanes& b);
Lanes operator-(const Lanes& a);
Lanes divide(const Lanes& a, const Lanes& b);
Lanes multiplyAdd(const Lanes& a, const Lanes& b, const Lanes& c);
inline Lanes operator+(double a, const Lanes& b) { return b + b.number(a); }
inline Lanes operator/(double a, const Lanes& b) { return divide(b.number(a), b); }

Lanes operator&(const Lanes& a, const Lanes& b);
Lanes operator|(const Lanes& a, const Lanes& b);
Lanes operator^(const Lanes& a, const Lanes& b);
Lanes shiftLeft(const Lanes& a, const Lanes& count);
Lanes shiftRight(const Lanes& a, const Lanes& count);

Lanes operator<(const Lanes& a, const Lanes& b);
Lanes operator<=(const Lanes& a, const Lanes& b);
Lanes operator==(const Lanes& a, const Lanes& b);
Lanes isNan(const Lanes& a);
Lanes select(const Lanes& condition, const Lanes& a, const Lanes& b);
Lanes max(const Lanes& a, const Lanes& b);
Lanes min(const Lanes& a, const Lanes& b);
Lanes abs(const Lanes& a);
Lanes floor(const Lanes& a);
Lanes sqrt(const Lanes& a);

// In transcendental.cpp.
Lanes exp(const Lanes& x);
Lanes log(const Lanes& x);
Lanes tanh(const Lanes& x);
Lanes erf(const Lanes& x);
Lanes expm1(const Lanes& x);
Lanes log1p(const Lanes& x);
Lanes sin(const Lanes& x);
Lanes cos(const Lanes& x);
Lanes atan(const Lanes& x);
Lanes fmod(const Lanes& x, const Lanes& y);
Lanes pow(const Lanes& x, const Lanes& y);

} // namespace graft::cpu
