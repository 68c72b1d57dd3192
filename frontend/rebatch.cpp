#include "frontend/rebatch.h"

#include "compiler/node_facts.h"
#include "frontend/layer_names.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

/// The op for operands that have one more axis in front, of size `batch`.
std::optional<Op> behindNewAxis(Op op, int64_t batch) {
  const auto shift = [](Ints& axes) { std::ranges::for_each(axes, [](int64_t& axis) { ++axis; }); };
  return std::visit(
      [&]<typename Kind>(Kind& kind) -> std::optional<Op> {
        if constexpr (std::is_same_v<Kind, op::Transpose>) {
          shift(kind.order);
          kind.order.insert(kind.order.begin(), 0);
        } else if constexpr (std::is_same_v<Kind, op::Broadcast>) {
          kind.shape.insert(kind.shape.begin(), batch);
        } else if constexpr (std::is_same_v<Kind, op::Reduce>) {
          shift(kind.axes);
        } else if constexpr (requires { kind.axis; }) {
          ++kind.axis;
        } else {
          return std::nullopt;
        }
        return kind;
      },
      op);
}

class Rebatcher {
public:
  Rebatcher(const Graph& graph, int64_t batch)
      : source_(inlineRegions(graph)), batched_(activationsOf(source_)), to_(batch) {}

  Graph run() {
    for (const Node& node : source_.nodes()) {
      node_ = &node;
      if (node.results.empty() || !isBatched(node.result()))
        graph_.addCopy(node, map_);
      else if (const auto* input = node.as<op::Input>())
        map_[node.result()] = addInput(*input);
      else
        map_[node.result()] = keepsRowsApart(node) ? addRowByRow(node) : addSampleBySample(node);
    }
    graph_.removeDeadNodes();
    return std::move(graph_);
  }

private:
  bool isBatched(const Value* value) const { return batched_.contains(value); }
  Value* add(Op op, Values operands) {
    return graph_.add(std::move(op), std::move(operands), node_->source);
  }

  Shape rebatched(Shape shape) const {
    if (shape.empty())
      return {to_};
    shape[0] = shape[0] / from_ * to_;
    return shape;
  }

  Value* addInput(op::Input input) {
    const Shape& shape = input.type.shape;
    if (shape.empty() || shape[0] == 0 || (from_ != 0 && shape[0] != from_))
      fail("{} is {}, so its axis 0 is not the batch", node_->describe(), toString(shape));
    from_ = shape[0];
    input.type.shape = rebatched(shape);
    return add(input, {});
  }

  /// A value that depends on no input and is the same in every row.
  static bool repeatsOneRow(const Value* value) {
    if (value->shape()[0] == 1)
      return true;
    if (!value->producer->is<op::Broadcast>())
      return false;
    const Value* row = value->producer->operands[0];
    return row->type.rank() < value->type.rank() || repeatsOneRow(row);
  }

  /// Whether a row of the result, along axis 0, takes only the same row of this operand.
  bool linesUp(const Value* operand, const Value* result) const {
    const bool sameRank = operand->type.rank() == result->type.rank();
    if (isBatched(operand))
      return sameRank && operand->shape()[0] == result->shape()[0];
    return !sameRank || repeatsOneRow(operand);
  }

  bool keepsRowsApart(const Node& node) const {
    const Value* result = node.result();
    if (result->shape().empty())
      return false;
    const auto allLineUp = [&] {
      return std::ranges::all_of(node.operands,
                                 [&](const Value* each) { return linesUp(each, result); });
    };
    const bool onlyFirstIsBatched = std::ranges::none_of(
        std::span(node.operands).subspan(1), [&](const Value* each) { return isBatched(each); });
    if (node.is<op::Reshape>())
      return result->shape()[0] % from_ == 0;
    if (node.is<op::Conv, op::ConvInputGradient, op::WindowReduce, op::BatchNorm>())
      return onlyFirstIsBatched;
    if (node.is<op::MatMul>())
      return result->type.rank() == 2 ? onlyFirstIsBatched : allLineUp();
    if (const auto* transpose = node.as<op::Transpose>())
      return transpose->order[0] == 0;
    if (const auto* reduce = node.as<op::Reduce>())
      return std::ranges::count(reduce->axes, 0) == 0;
    return (actsOnElements(node) || node.is<op::Broadcast>() || axisOf(node).value_or(0) != 0) &&
           allLineUp();
  }

  Value* addRowByRow(const Node& node) {
    Op op = node.op;
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.shape; })
            kind.shape = rebatched(kind.shape);
        },
        op);
    const int64_t rank = node.result()->type.rank();
    const bool broadcasts =
        actsOnElements(node) || node.is<op::Gather>() || (node.is<op::MatMul>() && rank > 2);
    Values operands;
    for (const Value* operand : node.operands) {
      Value*& value = operands.emplace_back(map_.at(operand));
      if (isBatched(operand) || operand->type.rank() != rank ||
          !(broadcasts || node.is<op::Concat, op::Scatter>()))
        continue;
      if (operand->shape()[0] > 1)
        value = add(op::Slice{0, 0, 1}, {value});
      if (!broadcasts)
        value = add(op::Broadcast{rebatched(operand->shape())}, {value});
    }
    return add(op, operands);
  }

  /// Gives the samples an axis of their own for this one node.
  Value* addSampleBySample(const Node& node) {
    if (from_ > 1)
      fail("{} could mix the {} samples of a batch; export the model for one sample",
           node.describe(), from_);
    const Shape shape = rebatched(node.result()->shape());
    if (node.is<op::Reshape>())
      return add(op::Reshape{shape}, {map_.at(node.operands[0])});
    const bool broadcasts = actsOnElements(node) || node.is<op::MatMul>();
    const std::optional<Op> op = broadcasts ? node.op : behindNewAxis(node.op, to_);
    if (!op)
      fail("{} has weights that depend on the sample, so it cannot take a batch", node.describe());
    Values operands;
    for (const Value* operand : node.operands) {
      Value*& value = operands.emplace_back(map_.at(operand));
      Shape lifted = operand->shape();
      lifted.insert(lifted.begin(), node.result()->type.rank() - operand->type.rank(), 1);
      lifted.insert(lifted.begin(), to_);
      if (isBatched(operand))
        value = add(op::Reshape{lifted}, {value});
      else if (!broadcasts)
        value = add(op::Broadcast{lifted}, {value});
    }
    return add(op::Reshape{shape}, {add(*op, operands)});
  }

  Graph source_, graph_;
  std::set<const Value*> batched_;
  int64_t from_ = 0, to_;
  ValueMap map_;
  const Node* node_ = nullptr;
};

} // namespace

Graph rebatch(const Graph& graph, int64_t batch) { return Rebatcher(graph, batch).run(); }

} // namespace graft
