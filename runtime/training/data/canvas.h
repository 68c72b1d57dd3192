#pragma once

#include "runtime/preparation.h"
#include "runtime/training/data/draw.h"

// The compiler vectorises loops over pixels. It may not fuse or reorder their arithmetic, so every
// version gives the same bytes.
#ifdef __x86_64__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

namespace graft::training {

class Random;

/// Whole pixels, up to but without `right` and `bottom`.
struct Box {
  int width() const { return right - left; }
  int height() const { return bottom - top; }

  int left, top, right, bottom;
};

/// One picture of a model's input, [3, height, width], to draw on.
struct Canvas {
  Canvas(float* values, const Preprocessing& preprocessing)
      : values(values), height(static_cast<int>(preprocessing.height)),
        width(static_cast<int>(preprocessing.width)), levels(preprocessing) {}

  float* row(int channel, int y) const { return values + (size_t(channel) * height + y) * width; }
  Box boxOf(const Region& region) const;
  /// With the colour that the model sees as 0.
  void blank(const Region& region) const;

  float* values;
  int height, width;
  Levels levels;
};

/// A region of this size at a random place, or nothing if it does not fit.
std::optional<Region> placeInside(double width, double height, Random& random);
/// The centre is anywhere in the picture, and what sticks out is cut off.
Region placeAnywhere(double width, double height, Random& random);

} // namespace graft::training
