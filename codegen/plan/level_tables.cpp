#include "codegen/plan/level_tables.h"

namespace graft {
namespace {

using enum Operation::Kind;

bool applies(const Operation& operation, ScalarOp op) {
  return operation.kind == Apply && operation.op == op && operation.dtype == DType::F32;
}

std::optional<LevelTable> levelsAt(const Expression& expression, size_t number) {
  const auto boundOf = [&](const Operation& clamp, ScalarOp op) -> std::optional<double> {
    if (!applies(clamp, op) || expression[clamp.operands[1]].kind != Literal)
      return std::nullopt;
    return expression[clamp.operands[1]].literal.reals()[0];
  };
  const std::optional<double> highest = boundOf(expression[number], ScalarOp::Min);
  if (!highest)
    return std::nullopt;
  const Operation& raised = expression[expression[number].operands[0]];
  const std::optional<double> lowest = boundOf(raised, ScalarOp::Max);
  if (!lowest || *highest - *lowest != UINT8_MAX || *lowest > 0 || *highest < 0 ||
      *lowest != static_cast<int>(*lowest) ||
      !applies(expression[raised.operands[0]], ScalarOp::Round))
    return std::nullopt;
  return LevelTable{expression[raised.operands[0]].operands[0], number,
                    static_cast<int64_t>(*lowest)};
}

/// False if the last operation needs anything but the levels and literals.
bool findFormula(const Expression& expression, LevelTable& table) {
  std::vector<bool> needed(expression.size());
  needed.back() = true;
  for (size_t number = expression.size(); number-- > 0;) {
    const Operation& operation = expression[number];
    if (!needed[number] || number == table.levels)
      continue;
    if (operation.kind == Load || operation.kind == Reduced)
      return false;
    table.formula.insert(table.formula.begin(), number);
    for (size_t operand : operation.operands)
      needed[operand] = true;
  }
  return true;
}

} // namespace

std::optional<LevelTable> findLevelTable(const Expression& expression, const Variant& variant) {
  if (!variant.has(GraftAvx512Vbmi) || expression.back().kind != RoundTo)
    return std::nullopt;
  for (size_t number = 0; number < expression.size(); ++number)
    if (std::optional<LevelTable> table = levelsAt(expression, number);
        table && findFormula(expression, *table))
      return table;
  return std::nullopt;
}

double operationCount(const Expression& expression, const Variant& variant) {
  constexpr double lookupCost = 4;
  const std::optional<LevelTable> table = findLevelTable(expression, variant);
  if (!table)
    return operationCount(expression);
  const auto end = expression.begin() + static_cast<std::ptrdiff_t>(table->unrounded) + 1;
  return operationCount({expression.begin(), end}) + lookupCost;
}

} // namespace graft
