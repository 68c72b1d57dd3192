#pragma once

// A model's preprocessing, in the terms of the code that training and compiled libraries share.

#include "runtime/classifier.h"
#include "runtime/embedded/geometry.h"

namespace graft {

inline GraftSizing sizingOf(const Preprocessing& preprocessing) {
  // The margin lets a fraction such as 224/232 give 232 again.
  auto cover = [&](int64_t side) {
    return preprocessing.resize == Preprocessing::Resize::Crop
               ? static_cast<int32_t>(side / preprocessing.cropFraction + 1e-6)
               : 0;
  };
  return {.height = static_cast<int32_t>(preprocessing.height),
          .width = static_cast<int32_t>(preprocessing.width),
          .coverHeight = cover(preprocessing.height),
          .coverWidth = cover(preprocessing.width),
          .cubic = preprocessing.filter == Preprocessing::Filter::Bicubic};
}

/// A model's input is `value * gain + offset`, for a value from 0 to 255.
struct Levels {
  explicit Levels(const Preprocessing& preprocessing) {
    for (size_t channel = 0; channel < 3; ++channel) {
      gain[channel] = 1 / (255 * preprocessing.deviation[channel]);
      offset[channel] = -preprocessing.mean[channel] / preprocessing.deviation[channel];
    }
  }

  [[gnu::always_inline]] float of(size_t channel, float value) const {
    return value * gain[channel] + offset[channel];
  }

  std::array<float, 3> gain, offset;
};

} // namespace graft
