#pragma once

#include "compiler/graph.h"

#include <optional>

// What the front end, the models and the passes all ask of a node.

namespace graft {

/// A convolution, a transposed one or a matmul. A layer's weights are its second operand.
inline bool isProduct(const Node& node) {
  return node.is<op::Conv, op::ConvInputGradient, op::MatMul>();
}

/// Of such a product, as PyTorch counts it. For a convolution or a matmul, that is the number of
/// terms in each result.
inline int64_t fanInOf(const Node& product) {
  const Shape& weights = product.operands[1]->shape();
  return product.is<op::MatMul>() ? weights.end()[-2] : rowMajorStrides(weights)[0];
}

/// A convolution whose window is one point.
inline bool hasOneTap(const Node& node) {
  return node.is<op::Conv>() && fanInOf(node) == node.operands[1]->shape()[1];
}

/// Each element of the result takes only the operands' elements in the same place.
inline bool actsOnElements(const Node& node) {
  return node.isElementwise() || node.is<op::Dropout, op::StopGradient, op::CheckIndex>();
}

/// For an op that works along one axis, such as a slice or a softmax.
inline std::optional<int64_t> axisOf(const Node& node) {
  return std::visit(
      [](const auto& kind) -> std::optional<int64_t> {
        if constexpr (requires { kind.axis; })
          return kind.axis;
        return std::nullopt;
      },
      node.op);
}

} // namespace graft
