#pragma once

#include "codegen/stages/stage.h"
#include "codegen/target.h"

// A quantised file rounds a layer's sums to 256 levels before its activation, and again after it.
// Some processors can look 64 results up in a table of those at once.

namespace graft {

struct LevelTable {
  size_t unrounded, levels; ///< Operations: x, and `min(max(round(x), lowest), lowest + 255)`.
  int64_t lowest;
  /// The operations that give the result from the levels alone, in order. The last is the result.
  std::vector<size_t> formula;
};

/// For an expression's last operation.
std::optional<LevelTable> findLevelTable(const Expression& expression, const Variant& variant);

/// As `operationCount`, with the table in the place of its formula.
double operationCount(const Expression& expression, const Variant& variant);

} // namespace graft
