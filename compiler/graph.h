#pragma once

#include "compiler/ops.h"

#include <list>
#include <map>
#include <unordered_map>

namespace graft {

struct Node;

struct Value {
  Type type;
  Node* producer = nullptr;
  std::vector<Node*> users; ///< One for each use. Outputs and state writes are users too.

  const Shape& shape() const { return type.shape; }
  /// The elements, if the producer is a constant.
  const Array* constant() const;
};

using Values = std::vector<Value*>;

struct Node {
  Op op;
  Values operands;
  std::vector<std::unique_ptr<Value>> results;
  std::string source; ///< The name in the user's model, for messages and profiles.

  Value* result(size_t index = 0) const { return results[index].get(); }

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&op);
  }
  template <typename... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(op) || ...);
  }
  bool is(ScalarOp kind) const { return is<op::Scalar>() && as<op::Scalar>()->kind == kind; }
  bool isElementwise() const {
    return is<op::Scalar, op::Cast, op::BitCast, op::Quantise, op::Dequantise, op::RoundTo>();
  }
  bool isView() const { return is<op::Reshape, op::Transpose, op::Slice, op::Broadcast>(); }
  /// It takes time to run, unlike a view or a part of the graph's interface.
  bool computes() const { return !operands.empty() && !results.empty() && !isView(); }
  /// Each element of the result combines many of the operands'.
  bool isReduction() const {
    return is<op::Reduce, op::WindowReduce, op::WindowFind, op::WindowScatter, op::MatMul, op::Conv,
              op::ConvInputGradient, op::ConvWeightGradient>();
  }
  /// It multiplies bytes, and sums in `i32`.
  bool isWide() const {
    return (is<op::Conv>() && as<op::Conv>()->wide) || (is<op::MatMul>() && as<op::MatMul>()->wide);
  }
  /// How a reduction joins its terms.
  op::Combiner combiner() const;
  /// Nothing uses it, and it is no part of the graph's interface.
  bool isDead() const;
  /// What the op's shape rule gives for these operands. A refusal names the node.
  Types inferResults() const;
  /// Such as `conv 'features.0'`.
  std::string describe() const;
};

/// The value that a chain of views addresses.
Value* throughViews(Value* value);

using ValueMap = std::unordered_map<const Value*, Value*>;

/// Nodes in SSA form, each after the producers of its operands. Nodes and values never move.
class Graph {
public:
  Graph() = default;
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept = default;
  Graph& operator=(const Graph& other) { return *this = Graph(other); }
  Graph& operator=(Graph&& other) noexcept = default;
  ~Graph() = default;

  using Position = std::list<Node>::iterator;

  /// Infers the results' types; a refusal names the node. Appends, unless given a position.
  Node* addNode(Op op, Values operands, std::string source = {},
                std::optional<Position> before = {});
  Value* add(Op op, Values operands = {}, std::string source = {}) {
    return addNode(std::move(op), std::move(operands), std::move(source))->result();
  }
  /// Appends a copy of another graph's node, reading its operands from `map` and adding its
  /// results.
  Node* addCopy(const Node& node, ValueMap& map);
  /// The same, but a fused op is copied as the nodes of its region. Returns the first one added.
  Position addPrimitives(const Node& node, ValueMap& map);

  static void setOperand(Node& node, size_t index, Value* value);
  static void replaceUses(Value* from, Value* to);
  /// Leaves a dead node with no operands, until `removeDeadNodes` takes it away.
  static void dropOperands(Node& node);
  /// Keeps inputs, and whatever outputs and state writes need.
  void removeDeadNodes();

  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }

  template <typename Kind>
  std::vector<const Node*> nodesOf() const {
    std::vector<const Node*> found;
    for (const Node& node : nodes_)
      if (node.is<Kind>())
        found.push_back(&node);
    return found;
  }
  std::vector<const Node*> inputs() const { return nodesOf<op::Input>(); }
  std::vector<const Node*> outputs() const { return nodesOf<op::Output>(); }

private:
  std::list<Node> nodes_;
};

/// The same computation in primitives alone.
Graph inlineRegions(const Graph& graph);

/// A named tensor that outlives a call, shared by a module's entries.
struct State {
  op::Constant initial;
  bool trainable = false; ///< A parameter, unlike running statistics or optimiser moments.
};

struct Entry {
  std::string name; ///< `run` becomes `NAME_run` in the C interface.
  Graph graph;
};

struct Module {
  std::map<std::string, State> states;
  std::list<Entry> entries;
  /// Text that travels with the model and never changes what it computes, such as its labels.
  std::map<std::string, std::string> metadata;

  /// The first entry, which is an inference model's only one.
  Graph& main() { return entries.front().graph; }
  const Graph& main() const { return entries.front().graph; }
};

/// Whether it rounds anything to 8-bit levels, or multiplies those, outside fused regions.
bool isQuantised(const Module& module);

} // namespace graft
