#include "models/training/optimisers.h"

#include "compiler/node_facts.h"
#include "runtime/error.h"

#include <algorithm>
#include <cmath>

namespace graft::training {
namespace {

using dsl::Tensor;
using enum Optimiser::Kind;

/// 1 − βᵗ, through tanh, since subtracting would lose most digits while βᵗ is near 1.
Tensor biasCorrection(double beta, const Tensor& step) {
  if (beta == 0)
    return scalarLike(step, 1);
  const Tensor half = tanh(step * (-std::log(beta) / 2));
  const Tensor divisor = half + 1;
  return half * 2 / divisor;
}

bool entersProduct(const Value* value) {
  return std::ranges::any_of(value->users, [](const Node* user) {
    return user->isView() ? entersProduct(user->result()) : isProduct(*user);
  });
}

} // namespace

Update::Update(dsl::Scope scope, const Optimiser& optimiser, const Tensor& rate, const Tensor& step)
    : scope_(std::move(scope)), optimiser_(optimiser),
      stepSize_(optimiser.kind == Sgd ? rate
                                      : rate / biasCorrection(optimiser.momentum, step.in(scope_))),
      deviationScale_(1 / sqrt(biasCorrection(optimiser.beta2, step.in(scope_)))),
      shrinkage_(1 - rate.in(scope_)*optimiser.weightDecay) {}

Tensor Update::accumulate(std::string_view moment, const Tensor& parameter, double decay,
                          const Tensor& added) const {
  const std::string& name = parameter.value()->producer->as<op::Read>()->state;
  const Tensor state = (scope_ / moment).state(name, parameter.shape(), {}, parameter.dtype());
  Tensor next = reshape(state, {-1}) * decay + added;
  assign(state, reshape(next, state.shape()));
  return next;
}

Tensor Update::direction(const Tensor& parameter, const Tensor& gradient) const {
  const double beta1 = optimiser_.momentum, beta2 = optimiser_.beta2;
  if (optimiser_.kind == Sgd)
    return beta1 == 0 ? gradient : accumulate("momentum:", parameter, beta1, gradient);
  const Tensor first = accumulate("first:", parameter, beta1, gradient * (1 - beta1));
  const Tensor second = accumulate("second:", parameter, beta2, gradient * (1 - beta2) * gradient);
  return first / (deviationScale_ * sqrt(second) + optimiser_.epsilon);
}

Tensor Update::stepSizeOf(const Tensor& weights) const {
  if (optimiser_.weightScale == 0)
    return stepSize_;

  const Tensor size = sqrt(mean(weights * weights, {0}));
  return max(size / optimiser_.weightScale, 1) * stepSize_;
}

Tensor Update::apply(const Tensor& parameter, const Tensor& gradient, bool isNormOrBias) const {
  const auto* read = parameter.value()->producer->as<op::Read>();
  if (read == nullptr)
    fail("cannot update {}, which is no parameter", parameter.value()->producer->describe());
  // With one axis, parameters of the same size share their kernel.
  const dsl::Scope scope = scope_ / read->state;
  Tensor weights = reshape(parameter.in(scope), {-1}), slope = reshape(gradient.in(scope), {-1});
  const Tensor stepSize = isNormOrBias ? stepSize_ : stepSizeOf(weights);
  const bool decays =
      optimiser_.weightDecay != 0 && (optimiser_.decayNormsAndBiases || !isNormOrBias);
  if (decays && optimiser_.kind == AdamW)
    weights = shrinkage_ * weights;
  else if (decays)
    slope = slope + weights * optimiser_.weightDecay;
  Tensor next = reshape(weights - stepSize * direction(parameter, slope), parameter.shape());
  assign(parameter, next);
  return next;
}

bool isNormOrBias(const Value* parameter) {
  const auto longAxes =
      std::ranges::count_if(parameter->shape(), [](int64_t size) { return size > 1; });
  return longAxes <= 1 && !entersProduct(parameter);
}

MovingAverage::MovingAverage(double decay, const Tensor& step)
    : kept_(min(1 - 10 / (step + 9), decay)), taken_(1 - kept_) {}

void MovingAverage::move(const Tensor& average, const Tensor& value) const {
  const Tensor next = taken_ * reshape(value, {-1}) + kept_ * reshape(average, {-1});
  assign(average, reshape(next, average.shape()));
}

} // namespace graft::training
