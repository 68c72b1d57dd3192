#pragma once

// Which pixels of a stored picture make each pixel of a model's input, and with what weights. They
// are those of Pillow's resize and torchvision's crop, with which imported models were trained.

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// What a model's preprocessing says about size.
struct GraftSizing {
  int32_t height, width;
  int32_t coverHeight, coverWidth; ///< What a picture must cover before its crop; 0 to stretch it.
  int32_t cubic;
};

/// A picture is scaled to `scaled` pixels along an axis, and `count` are kept from `first`, both in
/// the stored order. Doubles hold the whole numbers that may pass 32 bits.
struct GraftAxis {
  double scaled, first;
  int count;
  int length;    ///< In pixels.
  double extent; ///< What the picture spans. It is more if the decoder dropped a partial pixel.
  bool halved;   ///< Each stored sample is for two pixels, as in YUV's chroma.
  bool mirrored; ///< The upright picture has this axis the other way round.
  bool cubic;
};

struct GraftGeometry {
  struct GraftAxis down, across; ///< Of the picture as it is stored.
  bool transposed;               ///< Stored rows are upright columns.
};

/// The stored samples from `first` up to `end`.
struct GraftSpan {
  int first, end;
};

/// `orientation` is EXIF's, from 1 to 8.
struct GraftGeometry graftGeometryOf(const struct GraftSizing* sizing, int height, int width,
                                     int orientation);

static inline int graftSamplesOf(int pixels, bool halved) { return (pixels + halved) >> halved; }

/// No span along the axis is longer.
int graftLongestSpan(const struct GraftAxis* axis);
/// `kept` counts from 0, in the stored order.
struct GraftSpan graftSpanOf(const struct GraftAxis* axis, int kept);
/// Writes one weight for each sample of that span.
void graftWeigh(const struct GraftAxis* axis, int kept, float* weights);

#ifdef __cplusplus
}
#endif
