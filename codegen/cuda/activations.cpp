#include "codegen/cuda/activations.h"

#include <cmath>

namespace graft::cuda {
namespace {

/// The other operand, if `operation` applies `op` to something and then a literal: `value`, or
/// any that is finite and not zero.
std::optional<size_t> withLiteral(const Expression& expression, const Operation& operation,
                                  ScalarOp op, std::optional<double> value = {}) {
  if (operation.kind != Operation::Kind::Apply || operation.op != op ||
      operation.dtype != DType::F32)
    return std::nullopt;
  const Operation& second = expression[operation.operands[1]];
  if (second.kind != Operation::Kind::Literal)
    return std::nullopt;
  const double real = second.literal.reals()[0];
  return (value ? real == *value : std::isnormal(real)) ? std::optional(operation.operands[0])
                                                        : std::nullopt;
}

} // namespace

std::optional<size_t> saturatedFactor(const Expression& expression, const Operation& product) {
  if (product.kind != Operation::Kind::Apply || product.op != ScalarOp::Mul)
    return std::nullopt;
  const auto before = [&](ScalarOp op, std::optional<double> value = {}) {
    return
        [=, &expression](size_t at) { return withLiteral(expression, expression[at], op, value); };
  };
  const std::optional<size_t> clamped =
      before(ScalarOp::Min, 1)(product.operands[1]).and_then(before(ScalarOp::Max, 0));
  const std::optional<size_t> source =
      clamped.and_then(before(ScalarOp::Add)).and_then(before(ScalarOp::Mul));
  return source == product.operands[0] ? clamped : std::nullopt;
}

std::optional<size_t> rectifiedOperand(const Expression& expression) {
  return withLiteral(expression, expression.back(), ScalarOp::Max, 0);
}

} // namespace graft::cuda
