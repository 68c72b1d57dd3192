#include "codegen/cpu/expression.h"

#include "codegen/cpu/activations.h"
#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/lookup.h"
#include "codegen/cpu/narrow.h"
#include "codegen/plan/level_tables.h"

namespace graft::cpu {
namespace {

/// A long formula is one chain of dependent instructions. Several vectors' chains side by side keep
/// the processor busy. Narrow results also fill a register together.
size_t vectorsInFlight(const StageContext& context) {
  constexpr double longFormula = 12;
  const int64_t width = byteWidth(context.program.buffers[context.stage.target.buffer].dtype);
  return context.tile.interleaved || operationCount(context.stage.value) >= longFormula
             ? 4
             : ceilDiv(4, width);
}

/// One of several vectors that lie end to end.
Lanes partOf(const Lanes& all, size_t number, int lanes) {
  return all.part(static_cast<int>(number) * lanes, lanes);
}

/// `operations` has the values of the stage's, for these vectors.
void store(const StageContext& context, std::vector<Vector> vectors,
           const std::vector<Lanes>& operations) {
  Memory memory(context.builder, context.program.buffers);
  const int lanes = vectors[0].lanes;
  Access target = context.stage.target;
  const Lanes all = toStored(operations.back(), context.program.buffers[target.buffer].dtype);
  const Region& region = context.region;
  if (context.tile.interleaved)
    return memory.storeInterleaved(target, vectors, *context.tile.interleaved, all);
  if (!region.startsStrip && !target.lookup)
    return memory.storeAll(target, vectors, all);

  for (size_t i = 0; i < vectors.size(); ++i) {
    Lanes value = partOf(all, i, lanes);
    if (region.startsStrip) {
      // The strip is no axis of the stage, so it gets a place after them.
      target.index.back() = Affine::variable(vectors[i].at.size());
      vectors[i].at.push_back(region.strip);
      const Lanes total =
          compute(op::scalarOpOf(context.stage.combiner), context.stage.term.back().dtype,
                  {memory.load(target, vectors[i]), value});
      value = select(*region.startsStrip, value, total);
    }
    if (target.lookup)
      storeLookedUp(context, vectors[i], partOf(operations[target.lookup->operation], i, lanes),
                    value);
    else
      memory.store(target, vectors[i], value);
  }
}

Lanes load(const StageContext& context, const Expression& expression, const Access& access,
           const std::vector<Vector>& vectors, const std::vector<Lanes>& operations) {
  Memory memory(context.builder, context.program.buffers);
  std::vector<Lanes> parts;
  parts.reserve(vectors.size());
  for (const Vector& vector : vectors)
    parts.push_back(access.lookup ? loadLookedUp(context, expression, access, vector,
                                                 partOf(operations[access.lookup->operation],
                                                        parts.size(), vector.lanes))
                                  : memory.load(access, vector));
  return concatenate(parts);
}

/// Any operation but a load or the reduction. `values` has those before it.
Lanes calculate(Builder& builder, const Expression& expression, const Operation& operation,
                const std::vector<Lanes>& values, int lanes) {
  std::vector<Lanes> operands;
  for (size_t operand : operation.operands)
    operands.push_back(values[operand]);
  if (operation.kind == Operation::Kind::Literal)
    return literal(builder, operation.literal, lanes);
  if (operation.kind == Operation::Kind::RoundTo)
    return roundTo(operands[0], operation.dtype, operation.literal.integers()[0]);
  const Operation& first = expression[operation.operands[0]];
  if (operation.kind == Operation::Kind::Cast)
    return cast(operands[0], operation.dtype);
  if (operation.kind == Operation::Kind::BitCast)
    return bitCast(operands[0], first.dtype, operation.dtype);
  if (operation.op == ScalarOp::Add && isFloat(operation.dtype) &&
      first.kind == Operation::Kind::Apply && first.op == ScalarOp::Mul)
    return multiplyAdd(values[first.operands[0]], values[first.operands[1]], operands[1]);
  return compute(operation.op, operation.dtype, operands);
}

/// The table is the formula's own code on constants, which LLVM folds.
Lanes lookUp(const LevelTable& table, const Expression& expression, const Lanes& unrounded) {
  Builder& builder = *unrounded.builder;
  std::vector<Lanes> levels, values(expression.size());
  for (int64_t level = 0; level <= UINT8_MAX; ++level)
    levels.push_back(
        builder.zeros(DType::F32, 1).number(static_cast<double>(table.lowest + level)));
  values[table.levels] = concatenate(levels);
  for (size_t number : table.formula)
    values[number] = calculate(builder, expression, expression[number], values, UINT8_MAX + 1);
  return roundAndLookUp(min(unrounded, unrounded.number(UINT8_MAX)), -table.lowest, values.back());
}

std::vector<Lanes> emitOperations(const StageContext& context, const Expression& expression,
                                  const std::vector<Vector>& vectors,
                                  const std::vector<Lanes>& reduced) {
  const int lanes = vectors[0].lanes * static_cast<int>(vectors.size());
  const std::optional<LevelTable> table =
      vectors[0].lanes > 1 ? findLevelTable(expression, context.variant) : std::nullopt;
  std::vector<Lanes> values;
  for (const Operation& operation : expression)
    if (table && values.size() > table->unrounded)
      return {lookUp(*table, expression, values.back())};
    else if (operation.kind == Operation::Kind::Load)
      values.push_back(fromStored(load(context, expression, operation.access, vectors, values),
                                  context.program.buffers[operation.access.buffer].dtype));
    else if (operation.kind == Operation::Kind::Reduced)
      values.push_back(concatenate(reduced));
    else if (const auto whole = wholeActivation(expression, values.size(), values))
      values.push_back(*whole);
    else
      values.push_back(calculate(context.builder, expression, operation, values, lanes));
  return values;
}

} // namespace

Lanes emitExpression(const StageContext& context, const Expression& expression,
                     const std::vector<Vector>& vectors, const std::vector<Lanes>& reduced) {
  return emitOperations(context, expression, vectors, reduced).back();
}

void emitResults(const StageContext& context, const std::vector<Vector>& vectors,
                 const std::vector<Lanes>& reduced) {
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
