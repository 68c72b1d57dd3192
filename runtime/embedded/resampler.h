#pragma once

// Resizes a picture as its rows arrive. Training and compiled libraries both use this, so they see
// the same pixels. As in Pillow, rows are narrowed and rounded to bytes, and then combined.

#include "runtime/embedded/geometry.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GraftStripRows = 16, GraftLongestPixel = 4 };

/// Where a row has its channels.
struct GraftPixelLayout {
  int stride; ///< Bytes from one pixel to the next, up to `GraftLongestPixel`.
  int channels;
  int offsets[3];
  bool hasAlpha; ///< In the last of four bytes. The picture is then laid on black.
};

struct GraftResampler {
  // The caller sets these.
  struct GraftGeometry geometry;
  struct GraftPixelLayout layout;
  size_t features; ///< Those of the processor that may be used.
  /// Mirrored as the axes ask, but not transposed. A row has its channels one after another.
  uint8_t* result;

  /// The stored rows that are still needed.
  struct GraftSpan wanted;

  // The rest is private.
  struct GraftSpan pending; ///< Rows of the result, in the stored order.
  const uint8_t* strip[GraftStripRows];
  size_t stripBytes;
  void* window;  ///< Some columns of the strip, as vectors.
  uint8_t* ring; ///< The latest narrowed rows.
  int ringHead;
  int32_t* columnStarts;
  float *columnWeights, *rowWeights;
};

/// The distances between a result's channels, and between its rows.
size_t graftChannelStride(const struct GraftResampler* resampler);
size_t graftRowStride(const struct GraftResampler* resampler);

/// The bytes that a row of so many pixels reaches into.
size_t graftBytesOfRow(const struct GraftPixelLayout* layout, int pixels);

/// It does not shrink as a picture, or its pixels, grow.
size_t graftResamplerScratchBytes(const struct GraftResampler* resampler);

/// Prepares to make these rows of the result. `scratch` may have any alignment.
void graftStartResampling(struct GraftResampler* resampler, struct GraftSpan rows, void* scratch);

/// Takes the first `GraftStripRows` of the wanted rows, or all that are left.
void graftResampleStrip(struct GraftResampler* resampler, const uint8_t* rows, size_t rowStride);

#ifdef __cplusplus
}
#endif
