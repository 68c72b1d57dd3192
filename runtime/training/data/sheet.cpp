#include "runtime/training/data/sheet.h"

#include "runtime/files.h"
#include "runtime/training/data/canvas.h"
#include "runtime/training/data/decoder.h"

#include <algorithm>
#include <cmath>

namespace graft::training {

void writeSheet(const std::filesystem::path& file, std::span<const float> images,
                const Preprocessing& preprocessing) {
  constexpr int64_t gap = 4;
  const int64_t height = preprocessing.height, width = preprocessing.width;
  const auto count = static_cast<int64_t>(images.size() / valueCount(preprocessing));
  const int64_t columns = std::max<int64_t>(std::llround(std::ceil(std::sqrt(count))), 1);
  const Size size{gap + (count + columns - 1) / columns * (height + gap),
                  gap + columns * (width + gap)};
  const Levels levels(preprocessing);
  Pixels pixels(3 * size.height * size.width, 255);
  const float* next = images.data();
  for (int64_t index = 0; index < count; ++index) {
    const int64_t top = gap + index / columns * (height + gap);
    const int64_t left = gap + index % columns * (width + gap);
    for (size_t channel = 0; channel < 3; ++channel)
      for (int64_t y = top; y < top + height; ++y)
        for (int64_t x = left; x < left + width; ++x) {
          const float value = (*next++ - levels.offset[channel]) / levels.gain[channel];
          pixels[3 * (y * size.width + x) + channel] = std::clamp(std::lround(value), 0L, 255L);
        }
  }
  const std::string png = decoder().encode(pixels.data(), size, ".png");
  replaceFile(file, png);
}

} // namespace graft::training
