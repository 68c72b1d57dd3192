#include "runtime/training/data/resize.h"

#include "runtime/embedded/features.h"
#include "runtime/embedded/resampler.h"
#include "runtime/preparation.h"

#include <algorithm>

// Resizing in libvips places and weighs samples differently from Pillow, with which imported
// models were trained. Here only the rounding differs.

namespace graft::training {
namespace {

Pixels readRows(PictureReader& reader) {
  const auto [height, width] = reader.size();
  Pixels pixels(3 * height * width);
  for (int64_t y = 0; y < height; ++y)
    std::copy_n(reader.row(y), 3 * width, &pixels[3 * y * width]);
  return pixels;
}

/// Shrinking while decoding is coarse, so a factor of two is left for the filter.
void shrinkWhileDecoding(PictureReader& reader, GraftAxis& down, GraftAxis& across) {
  const double factor = std::min(down.length / down.scaled, across.length / across.scaled) / 2;
  const int taken = reader.shrink(static_cast<int64_t>(factor));
  down.extent /= taken;
  across.extent /= taken;
  down.length = static_cast<int>(reader.size().height);
  across.length = static_cast<int>(reader.size().width);
}

/// Rows that are cropped away are read too, so that a file which is cut short is refused.
void feedRows(PictureReader& reader, GraftResampler& resampler) {
  const auto [height, width] = reader.size();
  const size_t rowBytes = 3 * width;
  Pixels strip(GraftStripRows * rowBytes);
  for (int y = 0; y < height; ++y) {
    const uint8_t* row = reader.row(y);
    const auto [first, end] = resampler.wanted;
    if (y < first || y >= end)
      continue;
    std::copy_n(row, rowBytes, &strip[(y - first) * rowBytes]);
    if (y + 1 == std::min(first + GraftStripRows, end))
      graftResampleStrip(&resampler, strip.data(), rowBytes);
  }
}

Pixels uprightPixels(const GraftResampler& resampler) {
  const size_t rows = resampler.geometry.down.count, columns = resampler.geometry.across.count;
  const size_t rowStride = graftRowStride(&resampler), apart = graftChannelStride(&resampler);
  const bool transposed = resampler.geometry.transposed;
  const size_t down = transposed ? 3 : 3 * columns, across = transposed ? 3 * rows : 3;
  Pixels pixels(3 * rows * columns);
  for (size_t y = 0; y < rows; ++y) {
    const uint8_t* from = resampler.result + y * rowStride;
    uint8_t* to = &pixels[y * down];
    for (size_t x = 0; x < columns; ++x)
      for (size_t channel = 0; channel < 3; ++channel)
        to[x * across + channel] = from[channel * apart + x];
  }
  return pixels;
}

} // namespace

Pixels readResized(PictureReader& reader, const Preprocessing& preprocessing) {
  static const size_t features = graftProcessorFeatures();
  const GraftSizing sizing = sizingOf(preprocessing);
  const auto [height, width] = reader.size();
  if (height == sizing.height && width == sizing.width && reader.orientation() == 1 &&
      sizing.coverHeight <= height && sizing.coverWidth <= width)
    return readRows(reader);
  GraftResampler resampler = {.geometry =
                                  graftGeometryOf(&sizing, static_cast<int>(height),
                                                  static_cast<int>(width), reader.orientation()),
                              .layout = {.stride = 3, .channels = 3, .offsets = {0, 1, 2}},
                              .features = features};
  shrinkWhileDecoding(reader, resampler.geometry.down, resampler.geometry.across);

  const int rows = resampler.geometry.down.count;
  Pixels result(rows * graftRowStride(&resampler));
  std::vector<std::byte> scratch(graftResamplerScratchBytes(&resampler));
  resampler.result = result.data();
  graftStartResampling(&resampler, {0, rows}, scratch.data());
  feedRows(reader, resampler);
  return uprightPixels(resampler);
}

} // namespace graft::training
