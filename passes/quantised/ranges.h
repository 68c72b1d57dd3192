#pragma once

#include "passes/quantised/inserting.h"

namespace graft::quantised {

/// How an activation becomes bytes: `x[c] = (level - zero) * steps[c]`.
struct Levels {
  std::vector<double> steps;
  int64_t zero;
};

/// As `u8`, with one zero point for all the channels.
Levels unsignedLevels(const Observed& observed);
/// As `i8` about zero, for a tensor that was seen as one channel.
Levels symmetricLevels(const Observed& observed);

struct RoundedWeights {
  Array weights; ///< Still reals, with the input's steps multiplied in.
  Array scales;  ///< One for each output channel, shaped to broadcast over the weights.
  Array bias;    ///< Makes up for the mean error of rounding. It broadcasts over the result.
};

/// For a layer whose input's channels have been divided by `shares`.
RoundedWeights roundWeights(const Node& layer, const std::vector<double>& shares,
                            const std::vector<double>& means);

} // namespace graft::quantised
