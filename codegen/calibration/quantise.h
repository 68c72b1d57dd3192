#pragma once

#include "compiler/graph.h"

namespace graft {

/// What quantising cost, as measured on the calibration data with code compiled for this machine.
struct Quantised {
  size_t layers = 0;
  std::vector<std::string> floatLayers; ///< Those that lost too much in integers.
  /// The worst output's root-mean-square difference from fp32, over its standard deviation.
  double error = 0;
  /// For a model with one output of scores: how many rows keep their largest, and of how many.
  int64_t agreeing = 0, rows = 0;
};

/// The entry that calibration runs: the first, or of several batch sizes that of one sample.
const Graph& calibratedEntry(const Module& module);

enum class WeightForm : uint8_t {
  Levels,
  Parameters, ///< Reals that are rounded in each call, for training to tune.
};

/// Makes a float model's layers multiply in 8-bit integers. Each of `calls` has realistic inputs
/// for `calibratedEntry`.
Quantised quantise(Module& module, const std::vector<Arrays>& calls,
                   WeightForm form = WeightForm::Levels);

} // namespace graft
