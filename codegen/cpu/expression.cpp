#include "codegen/cpu/expression.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/lookup.h"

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

/// One of several vectors that lie end to end.
Expr partOf(Builder& builder, const Expr& all, size_t number, int lanes) {
  return builder.let(
      shuffle({all}, lanes, [&](int lane) { return static_cast<int>(number) * lanes + lane; }));
}

/// `operations` has the values of the stage's, for these vectors.
void store(const StageContext& context, std::vector<Vector> vectors,
           const std::vector<Expr>& operations) {
  Builder& builder = context.builder;
  Memory memory(builder, context.program.buffers);
  const int lanes = vectors[0].lanes;
  Access target = context.stage.target;
  const Expr all = Arithmetic(builder, context.variant)
                       .toStored(operations.back(), context.program.buffers[target.buffer].dtype);
  std::vector<Expr> values;
  values.reserve(vectors.size());
  for (size_t i = 0; i < vectors.size(); ++i)
    values.push_back(partOf(builder, all, i, lanes));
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
    if (target.lookup)
      storeLookedUp(context, vectors[i],
                    partOf(builder, operations[target.lookup->operation], i, lanes), values[i]);
    else
      memory.store(target, vectors[i], values[i]);
  }
}

Expr load(const StageContext& context, const Expression& expression, const Access& access,
          const std::vector<Vector>& vectors, const std::vector<Expr>& operations) {
  Builder& builder = context.builder;
  Memory memory(builder, context.program.buffers);
  std::vector<Expr> parts;
  parts.reserve(vectors.size());
  for (const Vector& vector : vectors)
    parts.push_back(access.lookup
                        ? loadLookedUp(context, expression, access, vector,
                                       partOf(builder, operations[access.lookup->operation],
                                              parts.size(), vector.lanes))
                        : memory.load(access, vector));
  return builder.let(ir::Shuffle::make_concat(parts));
}

std::vector<Expr> emitOperations(const StageContext& context, const Expression& expression,
                                 const std::vector<Vector>& vectors,
                                 const std::vector<Expr>& reduced) {
  Builder& builder = context.builder;
  const Arithmetic arithmetic(builder, context.variant);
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
      values.push_back(arithmetic.fromStored(
          load(context, expression, operation.access, vectors, values), operation.dtype));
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
  return values;
}

} // namespace

Expr emitExpression(const StageContext& context, const Expression& expression,
                    const std::vector<Vector>& vectors, const std::vector<Expr>& reduced) {
  return emitOperations(context, expression, vectors, reduced).back();
}

void emitResults(const StageContext& context, const std::vector<Vector>& vectors,
                 const std::vector<Expr>& reduced) {
  const size_t together = vectorsInFlight(context);
  for (size_t first = 0; first < vectors.size(); first += together) {
    const auto part = [&]<typename All>(const All& all) {
      return All(all.begin() + first, all.begin() + std::min(first + together, all.size()));
    };
    store(context, part(vectors),
          emitOperations(context, context.stage.value, part(vectors), part(reduced)));
  }
}

} // namespace graft::cpu
