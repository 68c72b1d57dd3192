#include "runtime/training/data/rendering.h"

#include "runtime/parallel.h"
#include "runtime/training/data/erasing.h"
#include "runtime/training/data/keep_augment.h"
#include "runtime/training/data/mixing.h"
#include "runtime/training/data/normalise.h"
#include "runtime/training/data/weather.h"

namespace graft::training {
namespace {

void renderView(const PictureStore& pictures, const View& view, float* tensor) {
  thread_local Pixels pixels;
  pictures.read(view.sample, pixels);
  normalise(pixels, pictures.preprocessing(), view.warp, view.tint, tensor);
  const Canvas canvas(tensor, pictures.preprocessing());
  drawWeather(canvas, view.weather);
  erase(canvas, view.erasure);
}

/// `mirror` gets the opposite mix, and may be null.
void renderDraw(const PictureStore& pictures, const Draw& draw, float* tensor,
                float* mirror = nullptr) {
  renderView(pictures, draw, tensor);
  if (!draw.mix)
    return;
  const Preprocessing& preprocessing = pictures.preprocessing();
  if (!mirror) {
    thread_local std::vector<float> spare;
    spare.resize(valueCount(preprocessing));
    mirror = spare.data();
  }
  renderView(pictures, draw.mix->partner, mirror);
  exchange({tensor, preprocessing}, {mirror, preprocessing}, *draw.mix);
}

bool pastes(const Draw& draw) { return draw.keeping && draw.keeping->pastes; }

bool areMirrors(const Draw& first, const Draw& second) {
  return first.mix && first.mix->partner == second && !pastes(first) && !pastes(second) &&
         second.mix == Mix{first, first.mix->region, first.mix->share};
}

Draw withoutChanges(const Draw& draw) {
  Draw original{originalOf(draw), draw.mix};
  if (original.mix)
    original.mix->partner = originalOf(original.mix->partner);
  return original;
}

} // namespace

void renderRows(const PictureStore& pictures, std::span<const Draw> draws, size_t size, int threads,
                std::vector<float>& image, std::vector<float>& changed) {
  const size_t values = valueCount(pictures.preprocessing());
  image.resize(size * values);
  if (std::ranges::any_of(draws, pastes))
    changed.resize(image.size());
  std::vector<std::pair<size_t, bool>> jobs; // A row, and whether the next comes with it.
  for (size_t row = 0; row < draws.size(); row += jobs.back().second ? 2 : 1)
    jobs.emplace_back(row, row + 1 < draws.size() && areMirrors(draws[row], draws[row + 1]));
  inParallel(jobs.size(), threads, [&](size_t job) {
    const auto [row, isPair] = jobs[job];
    float* tensor = &image[row * values];
    if (pastes(draws[row])) {
      renderDraw(pictures, withoutChanges(draws[row]), tensor);
      tensor = &changed[row * values];
    }
    renderDraw(pictures, draws[row], tensor, isPair ? tensor + values : nullptr);
  });
  // What an earlier batch left there would make a resumed run differ from an unbroken one.
  std::fill(image.begin() + draws.size() * values, image.end(), 0.0f);
}

} // namespace graft::training
