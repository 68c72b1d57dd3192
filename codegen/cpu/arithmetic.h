#pragma once

#include "codegen/cpu/builder.h"
#include "codegen/target.h"
#include "compiler/array.h"
#include "compiler/scalar_ops.h"

namespace graft::cpu {

Halide::Type storedType(DType dtype);
/// Half-precision values are widened when loaded, and rounded only when stored or cast.
Halide::Type computedType(DType dtype);

/// The scalar ops, on vectors. They keep IEEE's infinities and NaNs, which Halide's own operators
/// assume away.
class Arithmetic {
public:
  Arithmetic(Builder& builder, const Variant& variant) : builder_(builder), variant_(variant) {}

  Expr literal(const Array& value, int lanes) const;
  Expr apply(ScalarOp op, DType result, const std::vector<Expr>& operands) const;
  /// `a * b + c`, in one instruction where there is one.
  Expr multiplyAdd(const Expr& a, const Expr& b, const Expr& c) const;
  Expr cast(const Expr& value, DType to) const;
  Expr bitCast(const Expr& value, DType from, DType to) const;

  Expr fromStored(const Expr& value, DType dtype) const;
  Expr toStored(const Expr& value, DType dtype) const;

private:
  Builder& builder_;
  const Variant& variant_;
};

} // namespace graft::cpu
