#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// One row for each scalar op: enumerator, name, operand count, domain, rough cost in vector
// instructions, and its formula over `a`, `b` and `c`. The interpreter and each back end compile
// the formula over a number type of their own, so a row that uses the functions below needs nothing
// more. `max` and `min` give NaN for a NaN operand; integer division truncates, and gives 0 for
// zero. A shift by a negative count, or by the type's width or more, shifts every bit out.
// clang-format off
#define GRAFT_SCALAR_OPS(ROW)                                              \
  ROW(Copy,       "copy",        1, Any,        0, a)                      \
  ROW(Add,        "add",         2, Any,        1, a + b)                  \
  ROW(Sub,        "sub",         2, Any,        1, a - b)                  \
  ROW(Mul,        "mul",         2, Any,        1, a * b)                  \
  ROW(Div,        "div",         2, Any,        8, divide(a, b))           \
  ROW(Max,        "max",         2, Any,        1, max(a, b))              \
  ROW(Min,        "min",         2, Any,        1, min(a, b))              \
  ROW(Neg,        "neg",         1, Any,        1, -a)                     \
  ROW(Abs,        "abs",         1, Any,        1, abs(a))                 \
  ROW(Floor,      "floor",       1, Real,       1, floor(a))               \
  ROW(Round,      "round",       1, Real,       1, nearbyint(a))           \
  ROW(Sqrt,       "sqrt",        1, Real,      12, sqrt(a))                \
  ROW(Exp,        "exp",         1, Real,      14, exp(a))                 \
  ROW(Log,        "log",         1, Real,      24, log(a))                 \
  ROW(Pow,        "pow",         2, Real,      99, pow(a, b))              \
  ROW(Tanh,       "tanh",        1, Real,      20, tanh(a))                \
  ROW(Erf,        "erf",         1, Real,      22, erf(a))                 \
  ROW(Sigmoid,    "sigmoid",     1, Real,      22, 1.0 / (1.0 + exp(-a)))  \
  ROW(Expm1,      "expm1",       1, Real,      28, expm1(a))               \
  ROW(Log1p,      "log1p",       1, Real,      38, log1p(a))               \
  ROW(Sin,        "sin",         1, Real,      70, sin(a))                 \
  ROW(Cos,        "cos",         1, Real,      70, cos(a))                 \
  ROW(Atan,       "atan",        1, Real,      34, atan(a))                \
  ROW(Fmod,       "fmod",        2, Real,      99, fmod(a, b))             \
  ROW(And,        "and",         2, Integer,    1, a & b)                  \
  ROW(Or,         "or",          2, Integer,    1, a | b)                  \
  ROW(Xor,        "xor",         2, Integer,    1, a ^ b)                  \
  ROW(ShiftLeft,  "shift_left",  2, Integer,    3, shiftLeft(a, b))        \
  ROW(ShiftRight, "shift_right", 2, Integer,    3, shiftRight(a, b))       \
  ROW(Less,       "less",        2, Comparison, 1, a < b)                  \
  ROW(LessEqual,  "less_equal",  2, Comparison, 1, a <= b)                 \
  ROW(Equal,      "equal",       2, Comparison, 1, a == b)                 \
  ROW(Select,     "select",      3, Selection,  1, select(a, b, c))
// clang-format on

namespace graft {

enum class ScalarOp : uint8_t {
#define GRAFT_ENUMERATOR(Name, ...) Name,
  GRAFT_SCALAR_OPS(GRAFT_ENUMERATOR)
#undef GRAFT_ENUMERATOR
};

enum class ScalarDomain : uint8_t {
  Any,        ///< Operands and result share one element type.
  Real,       ///< The same, for floating-point types only.
  Integer,    ///< The same, for integer types only.
  Comparison, ///< The result is boolean.
  Selection,  ///< The first operand is boolean.
};

struct ScalarOpInfo {
  std::string_view name;
  int arity;
  ScalarDomain domain;
  int cost;
};

const ScalarOpInfo& infoOf(ScalarOp op);
std::optional<ScalarOp> parseScalarOp(std::string_view name);

} // namespace graft
