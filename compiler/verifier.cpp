#include "compiler/verifier.h"

#include "runtime/error.h"

#include <set>

namespace graft {
namespace {

void verifyTypes(const Node& node) {
  const Types types = node.inferResults();
  if (types.size() != node.results.size())
    fail("{}: has {} results, but its op gives {}", node.describe(), node.results.size(),
         types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const Type& type = node.result(i)->type;
    if (!type.matches(types[i]))
      fail("{}: its result is {}, but its op gives {}", node.describe(), toString(type),
           toString(types[i]));
    if (!isPermutation(type.axisOrder(), type.shape.size()) || type.layout.multiple < 1 ||
        type.layout.multiple > maxElements)
      fail("{}: {} has an impossible layout", node.describe(), toString(type));
  }
}

void verifyStateAccess(const Module& module, const Node& node, const std::string& name,
                       const Type& type) {
  const auto state = module.states.find(name);
  if (state == module.states.end())
    fail("{}: there is no state '{}'", node.describe(), name);
  if (!type.matches(state->second.initial.value.type()))
    fail("{}: state '{}' is {}, not {}", node.describe(), name,
         toString(state->second.initial.value.type()), toString(type));
}

/// `module` is null for a region, which sees no state.
void verifyGraph(const Graph& graph, const Module* module) {
  std::unordered_map<const Value*, size_t> uses;
  std::set<std::pair<std::string_view, std::string_view>> names;
  const auto claim = [&](std::string_view kind, const std::string& name) {
    if (module != nullptr && !names.emplace(kind, name).second)
      fail("there are two {} named '{}'", kind, name);
  };
  for (const Node& node : graph.nodes()) {
    for (const Value* operand : node.operands) {
      if (!uses.contains(operand))
        fail("{}: uses a value before it is defined", node.describe());
      ++uses[operand];
    }
    verifyTypes(node);
    for (const auto& result : node.results)
      uses[result.get()] = 0;

    if (module == nullptr && node.is<op::Read, op::Write, op::Fused>())
      fail("{}: cannot stand inside a fused region", node.describe());
    if (const auto* input = node.as<op::Input>())
      claim("inputs", input->name);
    if (const auto* output = node.as<op::Output>())
      claim("outputs", output->name);
    if (const auto* read = node.as<op::Read>())
      verifyStateAccess(*module, node, read->state, read->type);
    if (const auto* write = node.as<op::Write>()) {
      verifyStateAccess(*module, node, write->state, node.operands[0]->type);
      claim("writes of the state", write->state);
    }
    if (const auto* fused = node.as<op::Fused>())
      verifyGraph(*fused->region, nullptr);
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any one fault will do
  for (const auto& [value, count] : uses)
    if (value->users.size() != count)
      fail("{}: its list of users is out of date", value->producer->describe());
}

} // namespace

void verify(const Module& module) {
  if (module.entries.empty())
    fail("the module has no entry");
  std::set<std::string_view> names;
  for (const Entry& entry : module.entries) {
    if (!names.insert(entry.name).second)
      fail("there are two entries named '{}'", entry.name);
    verifyGraph(entry.graph, &module);
  }
}

} // namespace graft
