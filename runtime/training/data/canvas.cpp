#include "runtime/training/data/canvas.h"

#include "runtime/training/data/random.h"

#include <algorithm>

namespace graft::training {

Box Canvas::boxOf(const Region& region) const {
  auto nearest = [](double share, int side) { return static_cast<int>(std::lround(share * side)); };
  return {nearest(region.left, width), nearest(region.top, height),
          nearest(region.left + region.width, width), nearest(region.top + region.height, height)};
}

void Canvas::blank(const Region& region) const {
  const Box box = boxOf(region);
  for (int channel = 0; channel < 3; ++channel)
    for (int y = box.top; y < box.bottom; ++y)
      std::fill_n(row(channel, y) + box.left, box.width(), 0.0f);
}

std::optional<Region> placeInside(double width, double height, Random& random) {
  if (width > 1 || height > 1)
    return std::nullopt;
  return Region{random.between(0, 1 - width), random.between(0, 1 - height), width, height};
}

Region placeAnywhere(double width, double height, Random& random) {
  const double x = random.between(0, 1), y = random.between(0, 1);
  const double left = std::max(x - width / 2, 0.0), top = std::max(y - height / 2, 0.0);
  return {left, top, std::min(x + width / 2, 1.0) - left, std::min(y + height / 2, 1.0) - top};
}

} // namespace graft::training
