#pragma once

#include "tools/graft/pages/page.h"

#include <functional>

namespace graft {

/// The least of 1, 2 or 5 times a power of ten that cuts `span` into at most five parts.
double tickStep(double span);

/// Maps the values from `low` to `high` onto a chart's coordinates.
struct Axis {
  double low, high, from, to;

  std::string place(double value) const;
  /// Each has its place, `at`, and a `label`.
  View ticks(double step, const std::function<std::string(double)>& label) const;
};

} // namespace graft
