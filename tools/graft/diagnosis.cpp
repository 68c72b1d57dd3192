#include "tools/graft/diagnosis.h"

#include "compiler/batch_sizes.h"
#include "runtime/error.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace graft {
namespace {

using Reference = std::unordered_map<const Value*, Array>;
using ValueSet = std::unordered_set<const Value*>;

Reference referenceValues(const Module& module, const Calls& calls, Place place) {
  Reference values;
  interpretCalls(module, std::span(calls).first(place.call + 1),
                 [&](const Value& value, const Array& array) { values[&value] = array; });
  return values;
}

std::string describe(const Value& value) {
  if (const auto* read = value.producer->as<op::Read>())
    return fmt::format("the state '{}' {}", read->state, toString(value.type));
  if (const auto* input = value.producer->as<op::Input>())
    return fmt::format("the input '{}' {}", input->name, toString(value.type));
  return fmt::format("{} {}", value.producer->describe(), toString(value.type));
}

/// The value, and all that it is computed from.
ValueSet ancestry(const Value* value) {
  ValueSet found{value};
  for (std::vector pending{value}; !pending.empty();) {
    const Node& producer = *pending.back()->producer;
    pending.pop_back();
    for (const Value* operand : producer.operands)
      if (found.insert(operand).second)
        pending.push_back(operand);
  }
  return found;
}

Graph cutAt(const Graph& graph, const Value* value) {
  Graph cut;
  ValueMap map;
  for (const Node& node : graph.nodes())
    if (!node.is<op::Output, op::Write>())
      cut.addCopy(node, map);
  cut.addNode(op::Output{"tensor_under_test"}, {map.at(value)});
  cut.removeDeadNodes();
  return cut;
}

/// What compiled code gives when `cut` stands in for the entry of the last call.
Array compiledValue(Module module, Calls calls, Graph cut, const Compiled& compiled) {
  module.metadata.erase(std::string(BatchSizes::metadataKey));
  // Earlier calls matter only for the state that they leave.
  if (!writesState(module)) {
    module.entries.clear();
    calls.erase(calls.begin(), calls.end() - 1);
  }
  calls.back().entry = module.entries.size();
  module.entries.push_back({"cut_short", std::move(cut)});
  return compiled(module, calls).back().front();
}

} // namespace

std::string findNonFiniteOrigin(const Module& module, const Calls& calls, Place place) {
  const Reference reference = referenceValues(module, calls, place);
  const Value* origin = outputNode(module, calls, place).operands[0];
  while (true) {
    const Values& operands = origin->producer->operands;
    const auto earlier = std::ranges::find_if(
        operands, [&](const Value* operand) { return !isFinite(reference.at(operand)); });
    if (earlier == operands.end())
      return describe(*origin);
    origin = *earlier;
  }
}

std::string findFirstMismatch(const Module& module, const Calls& calls, Place place,
                              double tolerance, const Compiled& compiled) {
  const Reference reference = referenceValues(module, calls, place);
  const Graph& graph = entryAt(module, calls[place.call].entry).graph;
  const Calls played(calls.begin(), calls.begin() + static_cast<std::ptrdiff_t>(place.call) + 1);
  const bool stateChanges = writesState(module);

  std::vector<const Value*> suspects;
  for (const Node& node : graph.nodes())
    if (!node.is<op::Input, op::Constant>() && (stateChanges || !node.is<op::Read>()))
      for (const auto& result : node.results)
        suspects.push_back(result.get());

  const Value* culprit = nullptr;
  const auto accuse = [&](const Value* value) {
    culprit = value;
    const ValueSet causes = ancestry(value);
    std::erase_if(suspects,
                  [&](const Value* other) { return other == value || !causes.contains(other); });
  };
  accuse(outputNode(module, calls, place).operands[0]);
  while (!suspects.empty()) {
    const Value* middle = suspects[suspects.size() / 2];
    try {
      const Array actual = compiledValue(module, played, cutAt(graph, middle), compiled);
      if (relativeError(actual, reference.at(middle)) > tolerance) {
        accuse(middle);
      } else {
        const ValueSet cleared = ancestry(middle);
        std::erase_if(suspects, [&](const Value* other) { return cleared.contains(other); });
      }
    } catch (const Error&) {
      std::erase(suspects, middle); // The graph cannot be compiled with this as its output.
    }
  }
  return describe(*culprit);
}

} // namespace graft
