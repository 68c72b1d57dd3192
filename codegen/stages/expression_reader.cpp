#include "codegen/stages/expression_reader.h"

#include "codegen/stages/index_maps.h"

namespace graft {

using enum Operation::Kind;

size_t ExpressionReader::read(const Value* value, const Index& index) {
  const Node& node = *value->producer;
  if (node.isView())
    return read(node.operands[0], indexThroughView(node, index));
  if (const auto found = seen_.find({value, index}); found != seen_.end())
    return found->second;

  Operation operation{.kind = Reduced, .dtype = value->type.dtype};
  if (bufferOf_.contains(value) && value != computing_) {
    operation.kind = Load;
    operation.access = {bufferOf_.at(value), index};
  } else if (value->constant() != nullptr) {
    operation.kind = Literal;
    operation.literal = value->constant()->reshaped({});
  } else if (const auto* gather = node.as<op::Gather>()) {
    Value* table = node.operands[0];
    if (!bufferOf_.contains(throughViews(table))) // One number, which is part of the code.
      return read(throughViews(table), Index(throughViews(table)->shape().size()));
    operation.kind = Load;
    operation.access = lookUp(table, gather->axis, node.operands[1], index);
  } else if (node.isElementwise()) {
    for (const Value* operand : node.operands)
      operation.operands.push_back(read(operand, indexOfBroadcast(operand->shape(), index)));
    if (node.is(ScalarOp::Copy))
      return operation.operands[0];
    operation.kind = node.is<op::Cast>() ? Cast : BitCast;
    if (const auto* rounding = node.as<op::RoundTo>()) {
      operation.kind = RoundTo;
      operation.literal = Array::fromIntegers(rounding->to, {}, {rounding->zero});
    }
    if (const auto* scalar = node.as<op::Scalar>()) {
      operation.kind = Apply;
      operation.op = scalar->kind;
    }
  }
  return seen_[{value, index}] = append(std::move(operation));
}

Access ExpressionReader::lookUp(const Value* table, int64_t axis, const Value* positions,
                                const Index& index) {
  const int64_t extent = table->shape()[axis];
  Lookup lookup{clamp(read(positions, indexOfBroadcast(positions->shape(), index)), extent),
                extent};
  // The position goes through the views as one more variable, and is then taken out again.
  constexpr size_t position = SIZE_MAX;
  Index at = indexOfBroadcast(table->shape(), index);
  at[axis] = Affine::variable(position);
  for (; table->producer->isView(); table = table->producer->operands[0])
    at = indexThroughView(*table->producer, at);
  for (Affine& part : at) {
    lookup.steps.push_back(part.factorOf(position));
    part += Affine::variable(position) * -lookup.steps.back();
  }
  return {bufferOf_.at(table), at, lookup};
}

size_t ExpressionReader::append(Operation operation) {
  expression_.push_back(std::move(operation));
  return expression_.size() - 1;
}

/// Always, since a vector's spare lanes may hold any position.
size_t ExpressionReader::clamp(size_t position, int64_t extent) {
  for (const auto& [op, bound] :
       {std::pair(ScalarOp::Max, int64_t{0}), {ScalarOp::Min, extent - 1}}) {
    const size_t limit = append({.kind = Literal,
                                 .dtype = DType::I32,
                                 .literal = Array::fromIntegers(DType::I32, {}, {bound})});
    position = append({Apply, DType::I32, op, {position, limit}});
  }
  return position;
}

} // namespace graft
