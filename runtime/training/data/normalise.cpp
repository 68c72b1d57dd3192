#include "runtime/training/data/normalise.h"

#include "runtime/training/data/canvas.h"
#include "runtime/training/data/tint.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

namespace graft::training {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Where in the framed picture the output's pixel (0, 0) lies, and the steps for one column and
/// row.
struct Mapping {
  float x, y, xPerColumn, yPerColumn, xPerRow, yPerRow;
};

/// Black round the picture takes the place of a test on each of a pixel's four neighbours.
struct Framed {
  static constexpr int before = 1, after = 2;

  const uint8_t* bytes;
  int height, width, rowBytes;
};

/// Undoes the changes from last to first: flips, quarter turns, shift, rotation and scale, crop.
Mapping mappingOf(const Warp& warp, int height, int width) {
  struct Step {
    double x, y;
  };
  const double angle = warp.degrees * std::numbers::pi / 180;
  const double cos = std::cos(angle) / warp.scale, sin = std::sin(angle) / warp.scale;
  const Region& crop = warp.crop;
  auto inSource = [&](Step step) {
    return Step{crop.width * (cos * step.x - sin * step.y),
                crop.height * (sin * step.x + cos * step.y)};
  };
  auto turned = [&](Step step) {
    // A turned picture that is not square is stretched to the same size again.
    for (int turn = 0; turn < warp.quarterTurns; ++turn)
      step = {-step.y * width / height, step.x * height / width};
    return step;
  };
  const Step column = inSource(turned({warp.flip ? -1.0 : 1.0, 0}));
  const Step row = inSource(turned({0, warp.verticalFlip ? -1.0 : 1.0}));
  const Step shift = inSource({warp.shiftX * width, warp.shiftY * height});
  const double middleX = (width - 1) / 2.0, middleY = (height - 1) / 2.0;
  const double centreX = middleX + (crop.left + crop.width / 2 - 0.5) * width - shift.x;
  const double centreY = middleY + (crop.top + crop.height / 2 - 0.5) * height - shift.y;
  return {.x = float(Framed::before + centreX - column.x * middleX - row.x * middleY),
          .y = float(Framed::before + centreY - column.y * middleX - row.y * middleY),
          .xPerColumn = float(column.x),
          .yPerColumn = float(column.y),
          .xPerRow = float(row.x),
          .yPerRow = float(row.y)};
}

Framed frame(const Pixels& pixels, int height, int width, Pixels& room) {
  constexpr int margins = Framed::before + Framed::after;
  const int rowBytes = 3 * (width + margins);
  room.assign(rowBytes * (height + margins) + sizeof(uint64_t), 0);
  for (int y = 0; y < height; ++y)
    std::copy_n(&pixels[3 * y * width], 3 * width,
                &room[(y + Framed::before) * rowBytes + 3 * Framed::before]);
  return {room.data(), height, width, rowBytes};
}

FOR_EACH_PROCESSOR void fillPlain(const uint8_t* __restrict pixels, size_t area, Levels levels,
                                  float* __restrict tensor) {
#pragma GCC ivdep
  for (size_t index = 0; index < area; ++index)
#pragma GCC unroll 3
    for (size_t channel = 0; channel < 3; ++channel)
      tensor[channel * area + index] = levels.of(channel, pixels[3 * index + channel]);
}

/// Eight bytes of a row, which start with two neighbouring pixels.
struct Neighbours {
  [[gnu::always_inline]] float blend(int channel, float weight) const {
    const float left = byte(channel), right = byte(3 + channel);
    return left + weight * (right - left);
  }
  [[gnu::always_inline]] int byte(int index) const {
    return (index < 4 ? low : high) >> (8 * (index % 4)) & 255;
  }

  uint32_t low, high;
};

[[gnu::always_inline]] inline float blend(Neighbours upper, Neighbours lower, int channel,
                                          float across, float down) {
  const float above = upper.blend(channel, across);
  return above + down * (lower.blend(channel, across) - above);
}

[[gnu::always_inline]] inline float clamped(float value, float least, float most) {
  return std::min(most, std::max(least, value));
}

/// Folds a place in the framed picture back inside, at the outer edges of its pixels.
[[gnu::always_inline]] inline float reflected(float place, float side) {
  constexpr float edge = Framed::before - 0.5f;
  const float distance = std::abs(place - edge);
  const float inPeriod = distance - 2 * side * static_cast<int>(distance * (0.5f / side));
  return clamped(edge + side - std::abs(inPeriod - side), edge + 0.5f, edge + side - 0.5f);
}

/// Three loops for each run of a row, so that only the loads in the middle one are scalar.
template <bool reflects, bool tints>
[[gnu::always_inline]] inline void fillRuns(Framed source, Mapping map, ColourMatrix colours,
                                            Levels levels, float* __restrict tensor) {
  constexpr int longestRun = 256;
  alignas(64) int offsets[longestRun];
  alignas(64) float rightWeights[longestRun], lowerWeights[longestRun];
  alignas(64) Neighbours upper[longestRun], lower[longestRun];
  const size_t area = size_t(source.height) * source.width;

  for (int row = 0; row < source.height; ++row)
    for (int start = 0; start < source.width; start += longestRun) {
      const int count = std::min(longestRun, source.width - start);
      const float rowX = map.x + row * map.xPerRow, rowY = map.y + row * map.yPerRow;
      for (int index = 0; index < count; ++index) {
        const float column = start + index;
        float x = rowX + column * map.xPerColumn, y = rowY + column * map.yPerColumn;
        x = reflects ? reflected(x, source.width) : clamped(x, 0, source.width + Framed::before);
        y = reflects ? reflected(y, source.height) : clamped(y, 0, source.height + Framed::before);
        const int left = static_cast<int>(x), top = static_cast<int>(y);
        offsets[index] = top * source.rowBytes + 3 * left;
        rightWeights[index] = x - left;
        lowerWeights[index] = y - top;
      }
#pragma GCC unroll 4
      for (int index = 0; index < count; ++index) {
        const uint8_t* corner = source.bytes + offsets[index];
        std::memcpy(&upper[index], corner, sizeof(Neighbours));
        std::memcpy(&lower[index], corner + source.rowBytes, sizeof(Neighbours));
      }
      float* run = tensor + size_t(row) * source.width + start;
#pragma GCC ivdep
      for (int index = 0; index < count; ++index) {
        const Neighbours above = upper[index], below = lower[index];
        const float across = rightWeights[index], down = lowerWeights[index];
        const float red = blend(above, below, 0, across, down);
        const float green = blend(above, below, 1, across, down);
        const float blue = blend(above, below, 2, across, down);
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; ++channel) {
          const float plain = channel == 0 ? red : channel == 1 ? green : blue;
          run[channel * area + index] = levels.of(
              channel, tints ? clamped(colours.of(channel, red, green, blue), 0, 255) : plain);
        }
      }
    }
}

/// `colours` is null for none.
FOR_EACH_PROCESSOR void fillWarped(Framed source, Mapping map, bool reflects,
                                   const ColourMatrix* colours, Levels levels, float* tensor) {
  if (colours && reflects)
    fillRuns<true, true>(source, map, *colours, levels, tensor);
  else if (colours)
    fillRuns<false, true>(source, map, *colours, levels, tensor);
  else if (reflects)
    fillRuns<true, false>(source, map, {}, levels, tensor);
  else
    fillRuns<false, false>(source, map, {}, levels, tensor);
}

} // namespace

void normalise(const Pixels& pixels, const Preprocessing& preprocessing, const Warp& warp,
               const Tint& tint, float* tensor) {
  const int height = preprocessing.height, width = preprocessing.width;
  if (warp == Warp{.border = warp.border} && tint == Tint()) {
    fillPlain(pixels.data(), size_t(height) * width, Levels(preprocessing), tensor);
    return;
  }
  thread_local Pixels room;
  const ColourMatrix colours = matrixOf(tint, pixels);
  fillWarped(frame(pixels, height, width, room), mappingOf(warp, height, width),
             warp.border == Augmentation::Border::Reflect, tint == Tint() ? nullptr : &colours,
             Levels(preprocessing), tensor);
}

} // namespace graft::training
