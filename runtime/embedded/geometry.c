#include "runtime/embedded/geometry.h"

#pragma STDC FP_CONTRACT OFF

// Rounding is spelt out, as libm and 64-bit conversions would be calls on some targets.

static double roundToEven(double value) { return value + 0x1p52 - 0x1p52; }

static double roundDown(double value) {
  const double nearest = roundToEven(value);
  return nearest > value ? nearest - 1 : nearest;
}

/// The boundary between pixels that is nearest to a place.
static int boundaryAt(double place, int length) {
  const int below = (int)place, nearest = below + (place - below >= 0.5);
  return nearest < 0 ? 0 : nearest < length ? nearest : length;
}

static struct GraftAxis centred(double scaled, int count, int length, bool mirrored, bool cubic) {
  const double first = roundToEven((scaled - count) / 2);
  return (struct GraftAxis){.scaled = scaled,
                            .first = mirrored ? scaled - count - first : first,
                            .count = count,
                            .length = length,
                            .extent = length,
                            .mirrored = mirrored,
                            .cubic = cubic};
}

struct GraftGeometry graftGeometryOf(const struct GraftSizing* sizing, int height, int width,
                                     int orientation) {
  const bool transposed = orientation >= 5;
  const int uprightHeight = transposed ? width : height, uprightWidth = transposed ? height : width;
  double scaledHeight = sizing->height, scaledWidth = sizing->width;
  if (sizing->coverHeight) {
    scaledHeight = sizing->coverHeight;
    scaledWidth = sizing->coverWidth;
    if (scaledHeight * uprightWidth >= scaledWidth * uprightHeight)
      scaledWidth = roundDown(scaledHeight * uprightWidth / uprightHeight);
    else
      scaledHeight = roundDown(scaledWidth * uprightHeight / uprightWidth);
  }
  const bool upsideDown = orientation == 3 || orientation == 4 || orientation >= 7;
  const bool backwards =
      orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const struct GraftAxis down =
      centred(scaledHeight, sizing->height, uprightHeight, upsideDown, sizing->cubic);
  const struct GraftAxis across =
      centred(scaledWidth, sizing->width, uprightWidth, backwards, sizing->cubic);
  return (struct GraftGeometry){transposed ? across : down, transposed ? down : across, transposed};
}

static double stepOf(const struct GraftAxis* axis) { return axis->extent / axis->scaled; }

/// The filter is widened to antialias a picture that shrinks.
static double wideningOf(const struct GraftAxis* axis) {
  return stepOf(axis) > 1 ? stepOf(axis) : 1;
}

static double reachOf(const struct GraftAxis* axis) {
  return wideningOf(axis) * (axis->cubic ? 2 : 1);
}

static double centreOf(const struct GraftAxis* axis, int kept) {
  return (axis->first + kept + 0.5) * stepOf(axis);
}

int graftLongestSpan(const struct GraftAxis* axis) {
  // A span may start in the middle of a sample.
  const int longest = (int)(2 * reachOf(axis) + 1e-6) + 1 + axis->halved;
  return graftSamplesOf(longest < axis->length ? longest : axis->length, axis->halved);
}

static struct GraftSpan pixelsOf(const struct GraftAxis* axis, int kept) {
  const double centre = centreOf(axis, kept), reach = reachOf(axis);
  return (struct GraftSpan){boundaryAt(centre - reach, axis->length),
                            boundaryAt(centre + reach, axis->length)};
}

struct GraftSpan graftSpanOf(const struct GraftAxis* axis, int kept) {
  const struct GraftSpan pixels = pixelsOf(axis, kept);
  return (struct GraftSpan){pixels.first >> axis->halved, graftSamplesOf(pixels.end, axis->halved)};
}

static double weightAt(double distance, bool cubic) {
  const double x = __builtin_fabs(distance);
  if (!cubic)
    return x < 1 ? 1 - x : 0;
  // Keys' cubic, with a = -0.5.
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

void graftWeigh(const struct GraftAxis* axis, int kept, float* weights) {
  const struct GraftSpan pixels = pixelsOf(axis, kept);
  const double centre = centreOf(axis, kept), widening = wideningOf(axis);
  int count = 0;
  double sum = 0;
  for (int pixel = pixels.first; pixel < pixels.end; ++pixel) {
    const float weight = (float)weightAt((pixel + 0.5 - centre) / widening, axis->cubic);
    sum += weight;
    if (axis->halved && pixel % 2 && count > 0)
      weights[count - 1] += weight;
    else
      weights[count++] = weight;
  }
  for (int index = 0; index < count; ++index)
    weights[index] = (float)(weights[index] / sum);
}
