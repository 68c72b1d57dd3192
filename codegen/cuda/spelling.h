#pragma once

#include "compiler/array.h"
#include "compiler/scalar_ops.h"

// Types, numbers and scalar ops, as CUDA C++ spells them.

namespace graft::cuda {

std::string_view typeName(DType dtype);
/// What arithmetic on `dtype` is done in.
std::string_view computedTypeName(DType dtype);
std::string literalOf(const Array& value);
/// A scalar op's formula, applied to named values of `dtype`.
std::string formulaOf(ScalarOp op, DType dtype, const std::vector<std::string>& operands);
std::string castOf(const std::string& value, DType from, DType to);

} // namespace graft::cuda
