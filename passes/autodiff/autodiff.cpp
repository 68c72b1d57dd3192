#include "passes/autodiff/rules.h"
#include "passes/passes.h"

#include <algorithm>
#include <unordered_set>

namespace graft {
namespace {

/// Answers every `gradient(y, x)` of one y, with one backward graph that stands before the first.
class Backward {
public:
  Backward(Graph& graph, Graph::Position first)
      : graph_(graph), first_(first), y_(first->operands[0]) {
    for (Node* user : y_->users)
      if (user->is<op::Gradient>() && user->operands[0] == y_ && !user->isDead())
        requests_.push_back(user);
  }

  void run() {
    const std::vector<const Node*> varying = findVarying();
    Rewriter& start = rewriterFor(*y_->producer);
    if (varies_.contains(y_))
      parts_[y_].whole.push_back(Term(start, y_).filled(y_->shape(), 1));
    for (size_t i = varying.size(); i-- > 0;)
      passBack(*varying[i]);
    for (Node* request : requests_) {
      Value* x = request->operands[1];
      Graph::replaceUses(request->result(), gradients_.contains(x)
                                                ? gradients_.at(x)
                                                : Term(start, x).filled(x->shape(), 0));
    }
  }

private:
  struct Parts {
    std::vector<Term> whole;
    std::vector<SlicedGradient> slices;
  };

  /// The nodes that change with some x, in order.
  std::vector<const Node*> findVarying() {
    for (const Node* request : requests_)
      varies_.insert(request->operands[1]);
    std::vector<const Node*> found;
    for (const Node& node : std::ranges::subrange(graph_.nodes().begin(), first_)) {
      if (node.results.empty())
        continue;
      const bool passesOn =
          !node.is<op::StopGradient>() && node.result()->type.dtype != DType::Bool;
      if (passesOn &&
          std::ranges::any_of(node.operands, [&](auto* v) { return varies_.contains(v); }))
        varies_.insert(node.result());
      if (varies_.contains(node.result()))
        found.push_back(&node);
    }
    return found;
  }

  /// Backward nodes carry the name of the node that they differentiate.
  Rewriter& rewriterFor(const Node& node) { return rewriters_.emplace_back(graph_, first_, node); }

  void passBack(const Node& node) {
    const auto found = parts_.find(node.result());
    if (found == parts_.end())
      return;
    Rewriter& rewriter = rewriterFor(node);
    Parts& parts = found->second;
    if (!parts.slices.empty())
      parts.whole.push_back(spread(node.result()->shape(), parts.slices));
    Term dy(rewriter, parts.whole[0]);
    for (const Term& part : std::span(parts.whole).subspan(1))
      dy = dy + part;
    gradients_[node.result()] = dy;

    if (node.is<op::StopGradient>() || node.result()->type.elements() == 0)
      return;
    if (node.is<op::Dequantise>() && node.operands[0]->producer->is<op::Quantise>())
      return passStraightThrough(node, dy, rewriter);
    // Weights first: their gradient is wanted by nothing that follows, and frees the input.
    for (size_t index = node.operands.size(); index-- > 0;) {
      const Value* operand = node.operands[index];
      const bool isPositions = node.is<op::Gather, op::Scatter>() && index == 1;
      if (!varies_.contains(operand) || isPositions)
        continue;
      if (const auto* slice = node.as<op::Slice>())
        parts_[operand].slices.push_back({*slice, dy});
      else
        parts_[operand].whole.push_back(operandGradient(node, index, dy, rewriter));
    }
  }

  /// Rounding counts as the identity, and saturation as a constant.
  void passStraightThrough(const Node& dequantise, Term dy, Rewriter& rewriter) {
    const Term x(rewriter, dequantise.operands[0]->producer->operands[0]),
        y(rewriter, dequantise.result()), scale(rewriter, dequantise.operands[1]);
    parts_[x].whole.push_back(where((x - y).then(ScalarOp::Abs) < scale, dy));
  }

  Graph& graph_;
  Graph::Position first_;
  Value* y_;
  std::vector<Node*> requests_;
  std::unordered_set<const Value*> varies_;
  std::unordered_map<const Value*, Parts> parts_;
  ValueMap gradients_;
  std::list<Rewriter> rewriters_;
};

} // namespace

void differentiate(Graph& graph) {
  if (graph.nodesOf<op::Gradient>().empty())
    return;
  graph = inlineRegions(graph);
  // A weight that is read twice is one variable.
  mergeTwins(graph, [](const Node& node) { return node.is<op::Read>(); });
  // In order, so a gradient of a gradient finds a backward graph to differentiate.
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position)
    if (position->is<op::Gradient>() && !position->isDead())
      Backward(graph, position).run();
  graph.removeDeadNodes();
}

} // namespace graft
