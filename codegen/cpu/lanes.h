#pragma once

#include "compiler/type.h"

#include <functional>
#include <span>

namespace llvm {
class Type;
class Value;
} // namespace llvm

namespace graft::cpu {

class Builder;

/// A vector in generated code, or with one lane a scalar. Each operator emits one operation that
/// keeps IEEE's infinities and NaNs. Integers wrap, and `Bool` is a mask.
struct Lanes {
  llvm::Value* value = nullptr;
  DType dtype = DType::F32;
  Builder* builder = nullptr;

  int count() const;
  int bits() const { return 8 * static_cast<int>(byteWidth(dtype)); }
  Lanes with(llvm::Value* result) const { return {result, dtype, builder}; }
  /// As many lanes of this type.
  Lanes number(double x) const;
  Lanes integer(int64_t x) const;
  /// As C converts: a real that an integer cannot hold gives anything.
  Lanes to(DType other) const;
  /// The same bits, in more lanes or fewer if the widths differ.
  Lanes bitsAs(DType other) const;
  Lanes part(int first, int lanes) const;
};

llvm::Type* typeOf(Builder& builder, DType dtype, int lanes);
DType integerType(int bits, bool isSigned);

/// Lane l of the result is lane `pick(l)` of the vectors, which are alike, laid end to end.
Lanes shuffle(const std::vector<Lanes>& vectors, int lanes, const std::function<int(int)>& pick);
Lanes concatenate(const std::vector<Lanes>& vectors);
/// An intrinsic of LLVM's or a function of the C library's, by its full name.
Lanes call(const std::string& name, DType result, int lanes, const std::vector<Lanes>& arguments);

Lanes operator+(const Lanes& a, const Lanes& b);
Lanes operator-(const Lanes& a, const Lanes& b);
Lanes operator*(const Lanes& a, const Lanes& b);
Lanes operator-(const Lanes& a);
Lanes divide(const Lanes& a, const Lanes& b);
Lanes multiplyAdd(const Lanes& a, const Lanes& b, const Lanes& c);
/// The same by the quickest way, which may round the product.
Lanes addProduct(const Lanes& a, const Lanes& b, const Lanes& sum);
inline Lanes operator+(double a, const Lanes& b) { return b + b.number(a); }
inline Lanes operator/(double a, const Lanes& b) { return divide(b.number(a), b); }

Lanes operator&(const Lanes& a, const Lanes& b);
Lanes operator|(const Lanes& a, const Lanes& b);
Lanes operator^(const Lanes& a, const Lanes& b);
Lanes operator!(const Lanes& a);
/// By less than the type's width.
Lanes operator<<(const Lanes& a, int count);
Lanes operator>>(const Lanes& a, int count);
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
/// Halves go to the even neighbour.
Lanes nearbyint(const Lanes& a);
Lanes sqrt(const Lanes& a);

// In transcendental.cpp.
/// Highest power first.
Lanes polynomial(const Lanes& x, std::initializer_list<double> coefficients);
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
