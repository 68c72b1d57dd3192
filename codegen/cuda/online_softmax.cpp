#include "codegen/cuda/online_softmax.h"

#include <array>
#include <limits>

namespace graft::cuda {
namespace {

constexpr int64_t longestChunk = 128;

enum Role : uint8_t { Scores, Maximum, Powers, Total, Weighted };

/// Appends operations in single precision.
struct Formula {
  Expression expression;

  size_t add(Operation operation) {
    expression.push_back(std::move(operation));
    return expression.size() - 1;
  }
  size_t reduced() { return add({Operation::Kind::Reduced, DType::F32}); }
  size_t number(double value) {
    return add({.kind = Operation::Kind::Literal,
                .dtype = DType::F32,
                .literal = Array::filled(DType::F32, {}, value)});
  }
  size_t load(size_t buffer, const Index& index) {
    return add({.kind = Operation::Kind::Load, .dtype = DType::F32, .access = {buffer, index}});
  }
  size_t apply(ScalarOp op, std::vector<size_t> operands) {
    return add({Operation::Kind::Apply, DType::F32, op, std::move(operands)});
  }
  /// Appends `other`, with `replace(operation)` standing in for each operation that it has an
  /// answer for.
  template <typename Replace>
  size_t append(const Expression& other, Replace replace) {
    std::vector<size_t> places;
    for (Operation operation : other) {
      for (size_t& operand : operation.operands)
        operand = places[operand];
      if (std::optional<Lookup>& lookup = operation.access.lookup)
        lookup->operation = places[lookup->operation];
      const std::optional<size_t> replacement = replace(operation);
      places.push_back(replacement ? *replacement : add(operation));
    }
    return places.back();
  }
};

bool loads(const Operation& operation, const Stage& writer) {
  return operation.kind == Operation::Kind::Load && operation.access.buffer == writer.target.buffer;
}

int64_t readsOf(const Stage& reader, const Stage& writer) {
  return std::ranges::count(reader.loads(), writer.target.buffer, &Access::buffer);
}

bool applies(const Operation& operation, ScalarOp op, const std::vector<size_t>& operands) {
  return operation.kind == Operation::Kind::Apply && operation.op == op &&
         operation.operands == operands;
}

bool reducesRows(const Stage& stage, op::Combiner combiner, const Stage& writer) {
  return stage.combiner == combiner && stage.guards.empty() && stage.term.size() == 1 &&
         loads(stage.term[0], writer) && stage.axesThat(true).size() == 1;
}

/// Any function of `Σ exp(s - max s) v` and `Σ exp(s - max s)`, as a softmax and a matmul are
/// lowered.
bool isAttention(std::span<const Stage> s) {
  const Expression& powers = s[Powers].value;
  return reducesRows(s[Maximum], op::Combiner::Max, s[Scores]) && s[Maximum].value.size() == 1 &&
         s[Powers].term.empty() && powers.size() == 4 && loads(powers[0], s[Scores]) &&
         loads(powers[1], s[Maximum]) && applies(powers[2], ScalarOp::Sub, {0, 1}) &&
         applies(powers[3], ScalarOp::Exp, {2}) && powers[3].dtype == DType::F32 &&
         reducesRows(s[Total], op::Combiner::Sum, s[Powers]) && s[Weighted].isContraction() &&
         loads(s[Weighted].term[0], s[Powers]) && s[Weighted].axesThat(true).size() == 1 &&
         readsOf(s[Weighted], s[Total]) == 1 && readsOf(s[Weighted], s[Powers]) == 1 &&
         readsOf(s[Weighted], s[Maximum]) + readsOf(s[Weighted], s[Scores]) == 0 &&
         !loads(s[Weighted].term[1], s[Total]) && s[Total].loads().size() == 1;
}

/// For each stage, the axis that runs over the keys. Nothing unless all of them store and read the
/// scores and their powers plainly, row by row.
std::optional<std::vector<size_t>> keyAxes(const Program& program, std::span<const Stage> s) {
  const Index& read = s[Maximum].term[0].access.index;
  const auto key = static_cast<size_t>(
      std::ranges::find(read, Affine::variable(s[Maximum].axesThat(true)[0])) - read.begin());
  std::vector<size_t> axes;
  const std::array accesses = {&s[Scores].target, &s[Maximum].term[0].access,
                               &s[Powers].value[0].access, &s[Total].term[0].access,
                               &s[Weighted].term[0].access};
  for (size_t role = 0; role < attentionStages; ++role) {
    const Index& index = accesses[role]->index;
    if (index.size() != read.size() || key == read.size() || index[key].terms().size() != 1)
      return std::nullopt;
    const size_t axis = index[key].terms()[0].variable;
    if (index[key] != Affine::variable(axis) ||
        s[role].axes[axis].reduces != (role != Scores && role != Powers) ||
        s[role].axes[axis].extent != program.buffers[accesses[role]->buffer].dimensions[key].extent)
      return std::nullopt;
    axes.push_back(axis);
  }
  const bool sameOrder = s[Powers].target.index == s[Powers].value[0].access.index;
  return sameOrder ? std::optional(axes) : std::nullopt;
}

/// The same points, storing `value` with no reduction.
Stage mapLike(Stage stage, Access target, Expression value) {
  for (Axis& axis : stage.axes)
    if (axis.reduces)
      axis.extent = 1;
  return {stage.axes, std::move(target), std::move(value)};
}

Run restate(Program& program, std::span<const Stage> s, const std::vector<size_t>& keys) {
  const size_t highest = s[Maximum].target.buffer, total = s[Total].target.buffer;
  const size_t earlier = program.add(program.buffers[highest]);
  Type sumsType{DType::F32};
  Access sums;
  for (size_t axis : s[Weighted].axesThat(false)) {
    sumsType.shape.push_back(s[Weighted].axes[axis].extent);
    sums.index.push_back(Affine::variable(axis));
  }
  sumsType.layout.multiple = sumsType.shape.empty() ? 1 : widestVector;
  sums.buffer = program.add(Buffer::of(sumsType));
  const Index& row = s[Maximum].target.index;
  const Index& weightedRow = std::ranges::find_if(s[Weighted].value, [&](const Operation& o) {
                               return loads(o, s[Total]);
                             })->access.index;

  Run run{.shared = {s[Scores].target.buffer, highest, s[Powers].target.buffer, total, earlier,
                     sums.buffer}};
  const int64_t length = s[Maximum].axes[keys[Maximum]].extent;
  run.sweeps = ceilDiv(length, longestChunk);
  run.sweepStep = roundUp(ceilDiv(length, run.sweeps), tileDepth);
  const auto fill = [&](Role like, const Access& target, double value) {
    Formula formula;
    formula.number(value);
    run.members.push_back({mapLike(s[like], target, formula.expression), like});
  };
  const auto sweep = [&](Role role) -> Stage& {
    run.members.push_back({s[role], role, Phase::Sweep, keys[role]});
    return run.members.back().stage;
  };
  const auto accumulate = [&](Role role, const Access& target, const Index& rowIndex) {
    Formula f;
    const size_t rise =
        f.apply(ScalarOp::Sub, {f.load(earlier, rowIndex), f.load(highest, rowIndex)});
    const size_t scaled = f.apply(
        ScalarOp::Mul, {f.load(target.buffer, target.index), f.apply(ScalarOp::Exp, {rise})});
    f.apply(ScalarOp::Add, {scaled, f.reduced()});
    Stage& stage = sweep(role);
    stage.target = target;
    stage.value = f.expression;
  };

  // Not minus infinity: a chunk that is wholly masked would then give NaN.
  fill(Maximum, {earlier, row}, std::numeric_limits<float>::lowest());
  fill(Total, s[Total].target, 0);
  fill(Weighted, sums, 0);
  sweep(Scores);
  Formula higher;
  higher.apply(ScalarOp::Max, {higher.load(earlier, row), higher.reduced()});
  sweep(Maximum).value = higher.expression;
  sweep(Powers);
  accumulate(Total, s[Total].target, s[Total].target.index);
  accumulate(Weighted, sums, weightedRow);
  Formula kept;
  kept.load(highest, row);
  run.members.push_back(
      {mapLike(s[Maximum], {earlier, row}, kept.expression), Maximum, Phase::Sweep});

  Formula last;
  const auto whenReduced = [&](const Operation& operation, size_t buffer, const Index& index) {
    return operation.kind == Operation::Kind::Reduced ? std::optional(last.load(buffer, index))
                                                      : std::nullopt;
  };
  last.append(s[Weighted].value, [&](const Operation& operation) -> std::optional<size_t> {
    if (!loads(operation, s[Total]))
      return whenReduced(operation, sums.buffer, sums.index);
    return last.append(s[Total].value, [&](const Operation& inner) {
      return whenReduced(inner, total, weightedRow);
    });
  });
  run.members.push_back({mapLike(s[Weighted], s[Weighted].target, last.expression), Weighted});
  return run;
}

} // namespace

bool isPartOfAttention(const Program& program, size_t stage) {
  for (size_t first = stage - std::min(stage, attentionStages - 1);
       first <= stage && first + attentionStages <= program.stages.size(); ++first)
    if (isAttention(std::span(program.stages).subspan(first, attentionStages)))
      return true;
  return false;
}

std::map<size_t, Run> findOnlineSoftmaxes(Program& program) {
  std::map<size_t, Run> runs;
  for (size_t first = 0; first + attentionStages <= program.stages.size(); ++first) {
    const std::span<const Stage> stages = std::span(program.stages).subspan(first, attentionStages);
    const auto isInternal = [&](const Stage& stage) {
      return privateBuffers(program, first, first + attentionStages).contains(stage.target.buffer);
    };
    if (!isAttention(stages) || !std::ranges::all_of(stages.first(Weighted), isInternal))
      continue;
    // A row that fits in one chunk needs no rescaling.
    if (const auto keys = keyAxes(program, stages);
        keys && stages[Maximum].axes[(*keys)[Maximum]].extent > longestChunk)
      runs[first] = restate(program, stages, *keys);
  }
  return runs;
}

} // namespace graft::cuda
