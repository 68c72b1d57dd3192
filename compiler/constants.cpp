#include "compiler/constants.h"

#include "compiler/interpreter.h"
#include "compiler/limits.h"
#include "runtime/error.h"

namespace graft {

const Array* Constants::evaluate(const Value* value) {
  // An explicit stack, since a chain of nodes may be longer than the call stack is deep.
  std::vector<std::pair<const Value*, Arrays>> path{{value, {}}};
  while (!known_.contains(value)) {
    auto& [last, operands] = path.back();
    const Node& node = *last->producer;
    if (node.is<op::Input, op::Read>() || unknown_.contains(last)) {
      for (const auto& step : path)
        unknown_.insert(step.first);
      return nullptr;
    }
    if (operands.size() == node.operands.size()) {
      // These two share the bytes of what is there already.
      const int64_t elements = node.is<op::Constant, op::Reshape>() ? 0 : last->type.elements();
      if (computedElements_ + elements > maxComputedElements)
        fail("{} must be worked out when compiling, and passes the limit of {} elements for that",
             node.describe(), maxComputedElements);
      computedElements_ += elements;
      known_[last] = graft::evaluate(node, operands)[0];
      path.pop_back();
    } else if (const Value* next = node.operands[operands.size()]; known_.contains(next)) {
      operands.push_back(known_.at(next));
    } else {
      path.emplace_back(next, Arrays{});
    }
  }
  return &known_.at(value);
}

} // namespace graft
