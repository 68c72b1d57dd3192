#include "codegen/stages/narrowing.h"

#include "runtime/error.h"

#include <cmath>

namespace graft {
namespace {

/// A pool's window, or a map, that reads another of its elements for each result.
bool carriesOn(const Stage& stage, const Access& load) {
  const auto isWindow = [](const Affine& index) { return index.terms().size() > 1; };
  return (stage.term.empty() || std::ranges::any_of(load.index, isWindow)) &&
         std::ranges::all_of(stage.axesThat(false),
                             [&](size_t axis) { return load.dependsOn(axis) || load.lookup; });
}

bool holdsSums(const Program& program, size_t buffer) {
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    return stage.target.buffer == buffer && !stage.term.empty() && !stage.isContraction() &&
           std::ranges::none_of(stage.loads(),
                                [&](const Access* load) { return carriesOn(stage, *load); });
  });
}

/// A maximum's gradient finds its place by equality, which rounding one side would break.
bool takesExtremes(const Node& fused) {
  return std::ranges::any_of(fused.as<op::Fused>()->region->nodes(), [](const Node& node) {
    return node.is(ScalarOp::Equal) || (node.isReduction() && node.combiner() != op::Combiner::Sum);
  });
}

} // namespace

/// What layers compute, and what is made of that point by point. Sums and statistics are not.
std::set<size_t> Narrowing::activationsOf(const Node& fused, const Program& program) const {
  std::set<size_t> found;
  for (size_t number = 0; number < program.buffers.size(); ++number)
    if (const Buffer& buffer = program.buffers[number];
        buffer.place == Buffer::Place::Operand && narrow_.contains(fused.operands[buffer.number]))
      found.insert(number);
  for (const Stage& stage : program.stages)
    if (stage.isContraction() || std::ranges::any_of(stage.loads(), [&](const Access* load) {
          return found.contains(load->buffer) && carriesOn(stage, *load);
        }))
      found.insert(stage.target.buffer);
  return found;
}

/// Its readers are all kernels, and none takes it as the scores of a softmax.
bool Narrowing::mayNarrow(const Value* result) const {
  return std::ranges::all_of(result->users, [&](const Node* user) {
    const auto* fused = user->as<op::Fused>();
    return fused != nullptr && !(isForTraining_ && takesExtremes(*user)) &&
           (fused->region->nodesOf<op::Softmax>().empty() ||
            !fused->region->nodesOf<op::MatMul>().empty());
  });
}

bool Narrowing::isFactor(const Program& program, size_t buffer) const {
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    return multipliesHalves_(program, stage) &&
           (stage.term[0].access.buffer == buffer || stage.term[1].access.buffer == buffer);
  });
}

void Narrowing::apply(const Node& fused, Program& program) {
  if (precision_ == DType::F32)
    return;
  const bool staysWide = isForTraining_ && takesExtremes(fused);
  const std::set<size_t> activations = activationsOf(fused, program);
  for (size_t number = 0; number < program.buffers.size(); ++number) {
    Buffer& buffer = program.buffers[number];
    if (buffer.dtype != DType::F32)
      continue;
    const bool isActivation = !staysWide && activations.contains(number);
    if (buffer.place == Buffer::Place::Result && isActivation &&
        mayNarrow(fused.result(buffer.number)))
      narrow_.insert(fused.result(buffer.number));
    if ((buffer.place == Buffer::Place::Operand &&
         narrow_.contains(fused.operands[buffer.number])) ||
        (buffer.place == Buffer::Place::Result && narrow_.contains(fused.result(buffer.number))) ||
        (buffer.place == Buffer::Place::Temporary && !staysWide && !holdsSums(program, number) &&
         isFactor(program, number)))
      buffer.dtype = precision_;
  }
  narrowWeights(fused, program);
}

void Narrowing::narrowWeights(const Node& fused, Program& program) const {
  for (size_t number = 0; number < program.buffers.size(); ++number) {
    Buffer& buffer = program.buffers[number];
    if (buffer.place != Buffer::Place::Constant || buffer.dtype != DType::F32 ||
        !isFactor(program, number))
      continue;
    const std::vector<double> values = buffer.value.reals();
    constexpr double largestHalf = 65504;
    if (precision_ == DType::F16 && std::ranges::any_of(values, [](double x) {
          return std::isfinite(x) && std::abs(x) > largestHalf;
        }))
      fail("{} has weights too large for fp16; use --precision bf16 or fp32",
           fused.operands[buffer.number]->producer->describe());
    buffer.value = Array::fromReals(precision_, buffer.value.shape(), values);
    buffer.dtype = precision_;
  }
}

} // namespace graft
