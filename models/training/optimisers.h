#pragma once

#include "frontend/layers.h"
#include "runtime/training/objective.h"

namespace graft::training {

/// One step of SGD, Adam or AdamW, as PyTorch defines them.
class Update {
public:
  /// `scope` names the moments. `rate` and `step`, which counts from 1, are [1].
  Update(dsl::Scope scope, const Optimiser& optimiser, const dsl::Tensor& rate,
         const dsl::Tensor& step);

  /// Assigns the parameter and its moments. `gradient` may have any shape of the same size.
  /// Gives the parameter's new value.
  dsl::Tensor apply(const dsl::Tensor& parameter, const dsl::Tensor& gradient,
                    bool isNormOrBias = false) const;

private:
  /// Assigns `decay · moment + added`, and gives it.
  dsl::Tensor accumulate(std::string_view moment, const dsl::Tensor& parameter, double decay,
                         const dsl::Tensor& added) const;
  dsl::Tensor direction(const dsl::Tensor& parameter, const dsl::Tensor& gradient) const;
  dsl::Tensor stepSizeOf(const dsl::Tensor& weights) const;

  dsl::Scope scope_;
  Optimiser optimiser_;
  // What all the parameters share.
  dsl::Tensor stepSize_, deviationScale_, shrinkage_;
};

/// Whether the graph uses a parameter as no more than a list of scales or offsets.
bool isNormOrBias(const Value* parameter);

/// An exponential moving average whose memory starts short and grows with the steps.
class MovingAverage {
public:
  /// `step` counts from 1, and is [1].
  MovingAverage(double decay, const dsl::Tensor& step);

  /// Assigns the state `average`, moved towards `value`.
  void move(const dsl::Tensor& average, const dsl::Tensor& value) const;

private:
  dsl::Tensor kept_, taken_;
};

} // namespace graft::training
