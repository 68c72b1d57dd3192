#include "codegen/cpu/expression.h"

#include "codegen/cpu/arithmetic.h"

namespace graft::cpu {
namespace {

/// A long formula is one chain of dependent instructions. Several vectors' chains side by side keep
/// the processor busy.
size_t vectorsInFlight(const StageContext& context) {
  if (context.tile.interleaved)
    return context.region.box.extents[*context.tile.interleaved];
  constexpr double longFormula = 12;
  return operationCount(context.stage.value) >= longFormula ? 4 : 1;
}

void store(const StageContext& context, std::vector<Vector> vectors, const Expr& all) {
  Builder& builder = context.builder;
  Memory memory(builder, context.program.buffers);
  const int lanes = vectors[0].lanes;
  std::vector<Expr> values;
  for (int i = 0; i < std::ssize(vectors); ++i)
    values.push_back(
        builder.let(shuffle({all}, lanes, [&](int lane) { return i * lanes + lane; })));
  Access target = context.stage.target;
  if (context.tile.interleaved)
    return memory.storeInterleaved(target, vectors[0], *context.tile.interleaved, values);

  const Region& region = context.region;
  for (size_t i = 0; i < vectors.size(); ++i) {
    if (region.startsStrip.defined()) {
      // The strip is no axis of the stage, so it gets a place after them.
      target.index.back() = Affine::variable(vectors[i].at.size());
      vectors[i].at.push_back(region.strip);
      const Expr total =
          Arithmetic(builder, context.variant)
              .apply(op::scalarOpOf(context.stage.combiner), context.stage.term.back().dtype,
                     {memory.load(target, vectors[i]), values[i]});
      values[i] = builder.let(Halide::select(region.startsStrip, values[i], total));
    }
    memory.store(target, vectors[i], values[i]);
  }
}

} // namespace

Expr emitExpression(const StageContext& context, const Expression& expression,
                    const std::vector<Vector>& vectors, const std::vector<Expr>& reduced) {
  Builder& builder = context.builder;
  const Arithmetic arithmetic(builder, context.variant);
  Memory memory(builder, context.program.buffers);
  const auto isProduct = [&](size_t operand) {
    return expression[operand].kind == Operation::Kind::Apply &&
           expression[operand].op == ScalarOp::Mul;
  };
  std::vector<Expr> values;
  for (const Operation& operation : expression) {
    std::vector<Expr> operands;
    for (size_t operand : operation.operands)
      operands.push_back(values[operand]);
    switch (operation.kind) {
    case Operation::Kind::Load:
      for (const Vector& vector : vectors)
        operands.push_back(memory.load(operation.access, vector));
      values.push_back(
          arithmetic.fromStored(builder.let(ir::Shuffle::make_concat(operands)), operation.dtype));
      break;
    case Operation::Kind::Literal:
      values.push_back(arithmetic.literal(operation.literal,
                                          vectors[0].lanes * static_cast<int>(vectors.size())));
      break;
    case Operation::Kind::Reduced:
      values.push_back(builder.let(ir::Shuffle::make_concat(reduced)));
      break;
    case Operation::Kind::Cast:
      values.push_back(arithmetic.cast(operands[0], operation.dtype));
      break;
    case Operation::Kind::BitCast:
      values.push_back(arithmetic.bitCast(operands[0], expression[operation.operands[0]].dtype,
                                          operation.dtype));
      break;
    case Operation::Kind::Apply:
      if (operation.op == ScalarOp::Add && isFloat(operation.dtype) &&
          isProduct(operation.operands[0])) {
        const std::vector<size_t>& factors = expression[operation.operands[0]].operands;
        values.push_back(
            arithmetic.multiplyAdd(values[factors[0]], values[factors[1]], operands[1]));
      } else {
        values.push_back(arithmetic.apply(operation.op, operation.dtype, operands));
      }
    }
  }
  return values.back();
}

void emitResults(const StageContext& context, const std::vector<Vector>& vectors,
                 const std::vector<Expr>& reduced) {
  const DType dtype = context.program.buffers[context.stage.target.buffer].dtype;
  const size_t together = vectorsInFlight(context);
  for (size_t first = 0; first < vectors.size(); first += together) {
    const auto part = [&]<typename All>(const All& all) {
      return All(all.begin() + first, all.begin() + std::min(first + together, all.size()));
    };
    const Expr value = emitExpression(context, context.stage.value, part(vectors), part(reduced));
    store(context, part(vectors),
          Arithmetic(context.builder, context.variant).toStored(value, dtype));
  }
}

} // namespace graft::cpu
