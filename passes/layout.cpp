#include "passes/passes.h"
#include "passes/strides.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_set>

namespace graft {
namespace {

/// Orders the axes of `shape` by falling stride. Those that have no say go outermost, so that the
/// innermost axis is always a real one.
Layout layoutByStrides(const Shape& shape, const Ints& strides) {
  const auto weight = [&](int64_t axis) {
    constexpr int64_t outermost = std::numeric_limits<int64_t>::max();
    if (shape[axis] == 1)
      return outermost;
    return strides[axis] == 0 ? outermost - 1 : std::abs(strides[axis]);
  };
  Ints order = firstAxes(shape.size());
  std::ranges::stable_sort(order, std::greater(), weight);
  return {order};
}

/// The strides of a value, seen from a result of `rank` axes.
Ints stridesFrom(const Value* value, size_t rank) {
  return broadcastStrides(value->shape(), stridesOf(value).value_or(Ints(value->shape().size())),
                          rank);
}

Layout withInnermost(const Shape& shape, int64_t axis) {
  Ints strides = rowMajorStrides(shape);
  for (int64_t& stride : strides)
    ++stride;
  strides[axis] = 1;
  return layoutByStrides(shape, strides);
}

bool isRowMajor(const Type& type) {
  const size_t rank = type.shape.size();
  return broadcastStrides(type.shape, type.strides(), rank) ==
         broadcastStrides(type.shape, rowMajorStrides(type.shape), rank);
}

bool viewsAreAddressable(const Value* value) {
  return std::ranges::all_of(value->users, [](const Node* user) {
    return !user->isView() || (stridesOf(user->result()) && viewsAreAddressable(user->result()));
  });
}

/// The values that some later convolution or pool depends on.
std::unordered_set<const Value*> valuesBeforeWindows(const Graph& graph) {
  std::unordered_set<const Value*> values;
  for (const Node& node : std::views::reverse(graph.nodes()))
    if (node.is<op::Conv, op::ConvInputGradient, op::ConvWeightGradient, op::WindowReduce>() ||
        (!node.results.empty() && values.contains(node.result())))
      values.insert(node.operands.begin(), node.operands.end());
  return values;
}

class LayoutAssigner {
public:
  LayoutAssigner(Graph& graph, int64_t lanes) : graph_(graph), lanes_(lanes) {}

  void run() {
    for (auto position = graph_.nodes().begin(); position != graph_.nodes().end(); ++position) {
      Node& node = *position;
      for (const auto& result : node.results)
        result->type.layout = node.computes() ? preferredLayout(node) : Layout{};
      if (node.is<op::Output, op::Write>())
        giveOwnValue(position);
      else if (node.is<op::Reshape>() && !stridesOf(node.result()) && !storeInOrderOf(node))
        copyOperand(position, layoutForReshape(node));
      else if (readsAcrossPlanes(node))
        copyOperand(position, withInnermost(node.operands[0]->shape(), 1));
    }
    for (Node& node : graph_.nodes())
      if (node.computes())
        pad(node.result());
  }

private:
  /// Vectors run along the channels, unless those would leave most lanes idle.
  Layout preferredLayout(const Node& node) const {
    const Shape& shape = node.result()->shape();
    if (node.is<op::Conv, op::ConvInputGradient>() && 2 * shape[1] >= lanes_)
      return withInnermost(shape, 1);
    if (node.is<op::ConvWeightGradient>() && 2 * std::max(shape[0], shape[1]) >= lanes_)
      return withInnermost(shape, fillsLanesByInput(shape) ? 1 : 0);
    if (node.is<op::Conv, op::ConvInputGradient, op::ConvWeightGradient, op::MatMul>())
      return layoutByStrides(shape, rowMajorStrides(shape));
    // A map that is enlarged after the last window is best put in the output's order while small.
    if (node.is<op::Gather>() && !beforeWindows_.contains(node.result()) &&
        node.result()->type.elements() > node.operands[0]->type.elements())
      return layoutByStrides(shape, rowMajorStrides(shape));
    if (node.is<op::Gather>()) // So that it copies whole rows where it can.
      return layoutByStrides(shape, stridesFrom(node.operands[0], shape.size()));
    // The rest follow their largest operand, and a computed one before one that was given.
    const auto importance = [&](Value* operand) {
      const Ints strides = stridesFrom(operand, shape.size());
      return std::pair(std::ssize(strides) - std::ranges::count(strides, 0),
                       throughViews(operand)->producer->computes());
    };
    const Ints strides = stridesFrom(std::ranges::max(node.operands, {}, importance), shape.size());
    // A map that gets its channels from one operand and its positions from another is like a
    // convolution's.
    if (shape.size() > 3 && strides[1] == 0 && 2 * shape[1] >= lanes_)
      return withInnermost(shape, 1);
    Layout followed = layoutByStrides(shape, strides);
    if (node.isElementwise() && !shape.empty() && shape.back() >= lanes_ &&
        2 * shape[followed.order.back()] < lanes_)
      return layoutByStrides(shape, rowMajorStrides(shape));
    return followed;
  }

  /// Vectors along the input channels lie nearest to the order that weights are stored in, so they
  /// are chosen unless they waste more lanes.
  bool fillsLanesByInput(const Shape& weights) const {
    return weights[0] * roundUp(weights[1], lanes_) <= weights[1] * roundUp(weights[0], lanes_);
  }

  /// A depthwise convolution's vectors would have to be gathered from a planar operand.
  static bool readsAcrossPlanes(const Node& node) {
    const auto* conv = node.as<op::Conv>();
    return conv != nullptr && conv->groups > 1 && conv->groups == node.result()->shape()[1] &&
           node.result()->type.strides()[1] == 1 &&
           stridesFrom(node.operands[0], node.result()->shape().size())[1] != 1;
  }

  /// Keeps each group of merged axes together, and the groups in the order that they had.
  static Layout layoutForReshape(const Node& node) {
    const Shape& shape = node.operands[0]->shape();
    const Ints old = stridesFrom(node.operands[0], shape.size());
    std::vector<AxisGroup> groups = reshapeGroups(shape, node.result()->shape());
    std::ranges::stable_sort(groups, {}, [&](const AxisGroup& group) {
      // A broadcast axis, as where a map is enlarged, has no say.
      int64_t least = maxElements;
      for (int64_t stride : permuted(old, group.from))
        if (stride != 0)
          least = std::min(least, std::abs(stride));
      return least;
    });
    Ints strides(shape.size(), 0);
    int64_t next = 1;
    for (const AxisGroup& group : groups)
      for (size_t i = group.from.size(); i-- > 0;)
        strides[group.from[i]] = next++;
    return layoutByStrides(shape, strides);
  }

  /// For `reshape(transpose(matmul))`, as where attention's heads are joined: the matmul stores its
  /// rows where the reshape wants them, if they stay whole.
  static bool storeInOrderOf(const Node& reshape) {
    const Node& view = *reshape.operands[0]->producer;
    if (!view.is<op::Transpose>() || view.result()->users.size() != 1)
      return false;
    Value* product = view.operands[0];
    const Ints order = permuted(view.as<op::Transpose>()->order, layoutForReshape(reshape).order);
    if (!product->producer->is<op::MatMul>() || product->users.size() != 1 ||
        order.back() != product->type.axisOrder().back())
      return false;
    product->type.layout = {order};
    return true;
  }

  Value* copyOperand(Graph::Position position, Layout layout) {
    Node& node = *position;
    Value* copy =
        graph_.addNode(op::Scalar{ScalarOp::Copy}, {node.operands[0]}, node.source, position)
            ->result();
    copy->type.layout = std::move(layout);
    Graph::setOperand(node, 0, copy);
    return copy;
  }

  void giveOwnValue(Graph::Position position) {
    const Value* value = position->operands[0];
    // A state is only bytes, so its shape need not be that of the tensor that replaces it.
    if (position->is<op::Write>() && value->producer->is<op::Reshape>())
      value = value->producer->operands[0];
    if (!value->producer->computes() || !isRowMajor(value->type) || exported_.contains(value))
      value = copyOperand(position, {});
    exported_.insert(value);
  }

  /// Whole, aligned vectors are cheaper to store than the few bytes that they waste.
  void pad(Value* value) const {
    Type& type = value->type;
    const int64_t innermost = type.shape.empty() ? 1 : type.shape[type.axisOrder().back()];
    if (!exported_.contains(value) && 2 * innermost > lanes_ && innermost % lanes_ != 0 &&
        type.elements() < maxElements / 2) {
      type.layout.multiple = lanes_;
      if (viewsAreAddressable(value))
        return;
      type.layout.multiple = 1;
    }
    if (isRowMajor(type))
      type.layout = {};
  }

  Graph& graph_;
  int64_t lanes_;
  std::unordered_set<const Value*> exported_, beforeWindows_ = valuesBeforeWindows(graph_);
};

} // namespace

void assignLayouts(Graph& graph, const PassOptions& options) {
  graph = inlineRegions(graph);
  LayoutAssigner(graph, options.vectorBytes / byteWidth(DType::F32)).run();
}

} // namespace graft
