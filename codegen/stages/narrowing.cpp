#include "codegen/stages/narrowing.h"

#include "runtime/error.h"

#include <cmath>

namespace graft {
namespace {

bool holdsReduction(const Program& program, size_t buffer) {
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    const auto isWindow = [](const Affine& index) { return index.terms().size() > 1; };
    return stage.target.buffer == buffer && !stage.term.empty() && !stage.isContraction() &&
           std::ranges::none_of(stage.loads(), [&](const Access* load) {
             return std::ranges::any_of(load->index, isWindow);
           });
  });
}

/// Its readers are all kernels, and none takes it as the scores of a softmax.
bool staysInternal(const Value* value) {
  return std::ranges::all_of(value->users, [](const Node* user) {
    const auto* fused = user->as<op::Fused>();
    return fused != nullptr && (fused->region->nodesOf<op::Softmax>().empty() ||
                                !fused->region->nodesOf<op::MatMul>().empty());
  });
}

} // namespace

bool Narrowing::isFactor(const Program& program, size_t buffer) const {
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    return multipliesHalves_(program, stage) &&
           (stage.term[0].access.buffer == buffer || stage.term[1].access.buffer == buffer);
  });
}

void Narrowing::apply(const Node& fused, Program& program) {
  if (precision_ == DType::F32)
    return;
  const bool makesActivations = std::ranges::any_of(program.stages, &Stage::isContraction) ||
                                std::ranges::any_of(fused.operands, [&](const Value* operand) {
                                  return narrow_.contains(operand);
                                });
  for (size_t number = 0; number < program.buffers.size(); ++number) {
    Buffer& buffer = program.buffers[number];
    if (buffer.dtype != DType::F32)
      continue;
    const bool mayNarrow = !holdsReduction(program, number);
    if (buffer.place == Buffer::Place::Result && mayNarrow && makesActivations &&
        staysInternal(fused.result(buffer.number)))
      narrow_.insert(fused.result(buffer.number));
    if ((buffer.place == Buffer::Place::Operand &&
         narrow_.contains(fused.operands[buffer.number])) ||
        (buffer.place == Buffer::Place::Result && narrow_.contains(fused.result(buffer.number))) ||
        (buffer.place == Buffer::Place::Temporary && mayNarrow && isFactor(program, number)))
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
