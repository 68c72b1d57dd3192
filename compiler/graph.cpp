#include "compiler/graph.h"

#include "compiler/limits.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

void dropUse(Value* value, const Node* user) {
  // From the back, where a rewrite's and a reverse sweep's users are.
  const auto found = std::find(value->users.rbegin(), value->users.rend(), user);
  value->users.erase(std::next(found).base());
}

} // namespace

bool isOptionalAttribute(std::string_view name) {
  return name == "strides" || name == "dilations" || name == "pads" || name == "groups" ||
         name == "step" || name == "fusions" || name == "wide" || name == "fill";
}

std::string_view mnemonicOf(const Op& op) {
  if (const auto* scalar = std::get_if<op::Scalar>(&op))
    return infoOf(scalar->kind).name;
  return std::visit([](const auto& kind) { return kind.mnemonic; }, op);
}

Types inferTypes(const Op& op, const Types& operands) {
  Types results = std::visit([&](const auto& kind) { return kind.infer(operands); }, op);
  for (const Type& result : results)
    elementCount(result.shape);
  return results;
}

const Array* Value::constant() const {
  const auto* constant = producer->as<op::Constant>();
  return constant != nullptr ? &constant->value : nullptr;
}

std::string Node::describe() const {
  if (source.empty())
    return std::string(mnemonicOf(op));
  return fmt::format("{} '{}'", mnemonicOf(op), source);
}

op::Combiner Node::combiner() const {
  if (const auto* reduce = as<op::Reduce>())
    return reduce->combiner;
  if (const auto* pool = as<op::WindowReduce>())
    return pool->combiner;
  return is<op::WindowFind>() ? op::Combiner::Min : op::Combiner::Sum;
}

Types Node::inferResults() const {
  Types types;
  for (const Value* operand : operands)
    types.push_back(operand->type);
  try {
    return inferTypes(op, types);
  } catch (const Error& error) {
    fail("{}: {}", describe(), error.what());
  }
}

Value* throughViews(Value* value) {
  while (value->producer->isView())
    value = value->producer->operands[0];
  return value;
}

Graph::Graph(const Graph& other) {
  ValueMap map;
  for (const Node& node : other.nodes_)
    addCopy(node, map);
}

Node* Graph::addNode(Op op, Values operands, std::string source, std::optional<Position> before) {
  if (nodes_.size() == maxGraphNodes)
    fail("the graph grows past the limit of {} primitives", maxGraphNodes);
  Node made{std::move(op), std::move(operands), {}, std::move(source)};
  Types types = made.inferResults();
  Node& node = *nodes_.insert(before.value_or(nodes_.end()), std::move(made));
  for (Type& type : types)
    node.results.push_back(std::make_unique<Value>(Value{std::move(type), &node}));
  for (Value* operand : node.operands)
    operand->users.push_back(&node);
  return &node;
}

Node* Graph::addCopy(const Node& node, ValueMap& map) {
  Values operands;
  for (const Value* operand : node.operands)
    operands.push_back(map.at(operand));
  Node* copy = addNode(node.op, std::move(operands), node.source);
  for (size_t i = 0; i < node.results.size(); ++i) {
    copy->result(i)->type = node.result(i)->type;
    map[node.result(i)] = copy->result(i);
  }
  return copy;
}

Graph::Position Graph::addPrimitives(const Node& node, ValueMap& map) {
  const auto last = nodes_.empty() ? nodes_.end() : std::prev(nodes_.end());
  if (const auto* fused = node.as<op::Fused>()) {
    ValueMap inner;
    size_t operand = 0, result = 0;
    for (const Node& member : fused->region->nodes_)
      if (member.is<op::Input>())
        inner[member.result()] = map.at(node.operands[operand++]);
      else if (member.is<op::Output>())
        map[node.result(result++)] = inner.at(member.operands[0]);
      else
        addCopy(member, inner);
  } else {
    addCopy(node, map);
  }
  return last == nodes_.end() ? nodes_.begin() : std::next(last);
}

bool isQuantised(const Module& module) {
  return std::ranges::any_of(module.entries, [](const Entry& entry) {
    return std::ranges::any_of(entry.graph.nodes(), [](const Node& node) {
      return node.is<op::Quantise, op::RoundTo>() || node.isWide();
    });
  });
}

Graph inlineRegions(const Graph& graph) {
  Graph result;
  ValueMap map;
  for (const Node& node : graph.nodes())
    result.addPrimitives(node, map);
  return result;
}

void Graph::setOperand(Node& node, size_t index, Value* value) {
  dropUse(node.operands[index], &node);
  node.operands[index] = value;
  value->users.push_back(&node);
}

void Graph::replaceUses(Value* from, Value* to) {
  for (Node* user : std::exchange(from->users, {})) {
    *std::ranges::find(user->operands, from) = to;
    to->users.push_back(user);
  }
}

void Graph::dropOperands(Node& node) {
  for (Value* operand : std::exchange(node.operands, {}))
    dropUse(operand, &node);
}

void Graph::removeDeadNodes() {
  for (auto position = nodes_.end(); position != nodes_.begin();)
    if ((--position)->isDead()) {
      dropOperands(*position);
      position = nodes_.erase(position);
    }
}

bool Node::isDead() const {
  return !is<op::Input, op::Output, op::Write>() &&
         std::ranges::all_of(results, [](const auto& result) { return result->users.empty(); });
}

} // namespace graft
