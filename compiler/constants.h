#pragma once

#include "compiler/graph.h"

#include <unordered_map>
#include <unordered_set>

namespace graft {

/// Evaluates what depends on no input of the model, such as shape arithmetic, when asked.
class Constants {
public:
  /// Null if the value depends on an input. Refuses to hold more than `maxComputedElements` in all.
  const Array* evaluate(const Value* value);

private:
  std::unordered_map<const Value*, Array> known_;
  std::unordered_set<const Value*> unknown_;
  int64_t computedElements_ = 0;
};

} // namespace graft
