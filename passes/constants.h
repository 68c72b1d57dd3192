#pragma once

#include "compiler/graph.h"

// What the rules that fold constants into layers ask of a graph.

namespace graft {

/// Regrouping changes rounding, which only these types can afford.
inline bool isWideFloat(const Value* value) {
  return value->type.dtype == DType::F32 || value->type.dtype == DType::F64;
}

/// Matches `kind(x, c)` for a finite constant c that does not make the result larger than x.
inline bool appliesConstant(const Node& node, ScalarOp kind) {
  return node.is(kind) && isWideFloat(node.result()) &&
         node.operands[0]->shape() == node.result()->shape() &&
         node.operands[1]->constant() != nullptr && isFinite(*node.operands[1]->constant());
}

/// A convolution or matmul with constant weights and one user.
inline bool isFoldableLayer(const Value* value) {
  return value->producer->is<op::Conv, op::MatMul>() && value->users.size() == 1 &&
         value->producer->operands[1]->constant() != nullptr;
}

/// Whether a constant, broadcast against `rank` axes, varies along none but `axis`.
inline bool variesOnlyAlong(const Value* constant, int64_t axis, int64_t rank) {
  const int64_t own = axis - (rank - constant->type.rank());
  return constant->type.elements() == (own >= 0 ? constant->shape()[own] : 1);
}

} // namespace graft
