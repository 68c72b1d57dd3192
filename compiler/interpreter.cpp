#include "compiler/interpreter.h"

#include "runtime/error.h"

namespace graft {
namespace {

using States = std::map<std::string, Array>;

Arrays interpret(const Graph& graph, const Arrays& inputs, States& states,
                 const Interpreter::Observer& observe) {
  if (inputs.size() != graph.inputs().size())
    fail("the model takes {} inputs, but {} were given", graph.inputs().size(), inputs.size());
  struct Live {
    Array array;
    size_t usesLeft;
  };
  std::unordered_map<const Value*, Live> live;
  const States before = states;
  Arrays outputs;
  auto input = inputs.begin();
  for (const Node& node : graph.nodes()) {
    Arrays operands, results;
    for (const Value* operand : node.operands) {
      operands.push_back(live.at(operand).array);
      if (--live.at(operand).usesLeft == 0)
        live.erase(operand);
    }
    if (const auto* declared = node.as<op::Input>()) {
      if (!input->type().matches(declared->type))
        fail("input '{}' must be {}, but is {}", declared->name, toString(declared->type),
             toString(input->type()));
      results = {*input++};
    } else if (node.is<op::Output>()) {
      outputs.push_back(operands[0]);
    } else if (const auto* read = node.as<op::Read>()) {
      results = {before.at(read->state)};
    } else if (const auto* write = node.as<op::Write>()) {
      states[write->state] = operands[0];
    } else {
      results = evaluate(node, operands);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (observe)
        observe(*node.result(i), results[i]);
      live[node.result(i)] = {results[i], node.result(i)->users.size()};
    }
  }
  return outputs;
}

} // namespace

Arrays evaluate(const Node& node, const Arrays& operands) {
  if (const auto* fused = node.as<op::Fused>()) {
    States none;
    return interpret(*fused->region, operands, none, {});
  }
  return std::visit(
      [&](const auto& kind) -> Arrays {
        if constexpr (requires { kind.evaluate(operands, Type{}); }) {
          try {
            return {kind.evaluate(operands, node.result()->type)};
          } catch (const Error& error) {
            fail("{}: {}", node.describe(), error.what());
          }
        } else {
          fail("{} has no value of its own", node.describe());
        }
      },
      node.op);
}

Interpreter::Interpreter(const Module& module) {
  for (const auto& [name, state] : module.states)
    states_[name] = state.initial.value;
}

Arrays Interpreter::run(const Graph& entry, const Arrays& inputs, const Observer& observe) {
  return interpret(entry, inputs, states_, observe);
}

} // namespace graft
