#pragma once

// Makes a model's input from a picture, in bands that threads can share.

#include "runtime/embedded/picture_planes.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A model's preprocessing. It is laid out alike on every target.
struct GraftPreparation {
  struct GraftSizing sizing;
  float gain[3], offset[3]; ///< The input is `value * gain + offset`.
};

struct GraftInputJob {
  const struct GraftPreparation* preparation;
  struct GraftPlanes picture;
  size_t features;
  uint8_t* resized; ///< `graftResizedBytes`, which the threads share.
  float* input;     ///< [3, height, width].
};

/// Each is enough for any picture.
size_t graftResizedBytes(const struct GraftSizing* sizing);
size_t graftInputScratchBytes(const struct GraftSizing* sizing);

int graftBandCount(const struct GraftInputJob* job);
void graftFillBands(const struct GraftInputJob* job, struct GraftSpan bands, void* scratch);

#ifdef __cplusplus
}
#endif
