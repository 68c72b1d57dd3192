#pragma once

// Checks a caller's picture, and says where its channels are in terms that suit every format.

#include "runtime/embedded/picture.h"
#include "runtime/embedded/resampler.h"

struct GraftPlane {
  const uint8_t* rows;
  size_t rowStride;
  struct GraftPixelLayout layout;
  bool halfWidth, halfHeight;
};

/// In order, the planes' channels are grey; red, green and blue; or Y, U and V.
struct GraftPlanes {
  struct GraftPlane planes[3];
  int count;
  int height, width;
  int orientation; ///< EXIF's.
  bool isYuv;
  enum GraftYuvEncoding encoding;
};

/// Returns a status.
#ifdef __cplusplus
extern "C"
#endif
    int graftFindPlanes(const struct GraftPicture* picture, struct GraftPlanes* found);
