#include "codegen/cuda/spelling.h"

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <cmath>

namespace graft::cuda {
namespace {

constexpr std::array formulas = {
#define GRAFT_FORMULA(Name, name, arity, domain, cost, formula) std::string_view(#formula),
    GRAFT_SCALAR_OPS(GRAFT_FORMULA)
#undef GRAFT_FORMULA
};

bool isHalf(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }

} // namespace

std::string_view typeName(DType dtype) {
  // In the order of DType. A boolean is a byte, since the caller's may hold any value.
  constexpr auto names = std::to_array<std::string_view>(
      {"float", "double", "__half", "__nv_bfloat16", "int8_t", "int16_t", "int32_t", "int64_t",
       "uint8_t", "uint16_t", "uint32_t", "uint64_t", "uint8_t"});
  return names[static_cast<size_t>(dtype)];
}

std::string_view computedTypeName(DType dtype) {
  return dtype == DType::Bool ? "bool" : typeName(isHalf(dtype) ? DType::F32 : dtype);
}

std::string literalOf(const Array& value) {
  const std::string_view type = computedTypeName(value.dtype());
  if (!isFloat(value.dtype())) {
    const int64_t bits = value.integers()[0];
    return bits == static_cast<int32_t>(bits)
               ? fmt::format("{}({})", type, bits)
               : fmt::format("{}({:#x}ULL)", type, static_cast<uint64_t>(bits));
  }
  const double real = value.reals()[0];
  if (!std::isfinite(real))
    return fmt::format("{}({})", type,
                       std::isnan(real) ? "NAN"
                       : real > 0       ? "INFINITY"
                                        : "-INFINITY");
  std::string digits =
      value.dtype() == DType::F64 ? fmt::to_string(real) : fmt::to_string(static_cast<float>(real));
  if (digits.find_first_of(".e") == std::string::npos)
    digits += ".0";
  if (value.dtype() != DType::F64)
    digits += 'F';
  return std::signbit(real) ? "(" + digits + ")" : digits;
}

std::string formulaOf(ScalarOp op, DType dtype, const std::vector<std::string>& operands) {
  using enum ScalarOp;
  if (op == Sigmoid && dtype != DType::F64)
    return fmt::format("sigmoid({})", operands[0]);
  // Signed overflow is undefined in C++, and narrow types are promoted to a signed one.
  const bool wraps = !isFloat(dtype) && (op == Add || op == Sub || op == Mul || op == Neg);
  const std::string_view wide = byteWidth(dtype) == 8 ? "uint64_t" : "uint32_t";
  std::string text;
  for (std::string_view rest = formulas[static_cast<size_t>(op)]; !rest.empty();) {
    size_t length = 0;
    while (length < rest.size() && (std::isalnum(rest[length]) != 0 || rest[length] == '.'))
      ++length;
    const std::string_view word = rest.substr(0, std::max<size_t>(length, 1));
    rest.remove_prefix(word.size());
    if (word == "a" || word == "b" || word == "c")
      text +=
          wraps ? fmt::format("{}({})", wide, operands[word[0] - 'a']) : operands[word[0] - 'a'];
    else
      text += std::string(word) + (std::isdigit(word[0]) != 0 && dtype != DType::F64 ? "F" : "");
  }
  return wraps ? fmt::format("{}({})", computedTypeName(dtype), text) : text;
}

std::string castOf(const std::string& value, DType from, DType to) {
  if (isHalf(to))
    return fmt::format("float({}(float({})))", typeName(to), value);
  if (isFloat(from) && !isFloat(to) && to != DType::Bool)
    return fmt::format("toInteger<{}>({})", typeName(to), value);
  return fmt::format("{}({})", computedTypeName(to), value);
}

} // namespace graft::cuda
