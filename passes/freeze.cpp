#include "passes/passes.h"

namespace graft {

void freeze(Module& module) {
  std::set<std::string> written;
  for (const Entry& entry : module.entries)
    for (const Node* node : entry.graph.nodesOf<op::Write>())
      written.insert(node->as<op::Write>()->state);

  for (Entry& entry : module.entries)
    for (Node& node : entry.graph.nodes())
      if (const auto* read = node.as<op::Read>();
          read != nullptr && !written.contains(read->state)) {
        node.source = read->state;
        node.op = module.states.at(node.source).initial;
      }
  std::erase_if(module.states, [&](const auto& state) { return !written.contains(state.first); });
}

} // namespace graft
