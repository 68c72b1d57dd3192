#include "tools/graft/pages/axis.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace graft {

double tickStep(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 5)));
  for (const double factor : {1, 2, 5})
    if (span <= 5 * factor * power * (1 + 1e-9))
      return factor * power;
  return 10 * power;
}

std::string Axis::place(double value) const {
  return fmt::format("{:.1f}", std::lerp(from, to, (value - low) / (high - low)));
}

View Axis::ticks(double step, const std::function<std::string(double)>& label) const {
  View view;
  for (int64_t index = std::llround(std::ceil(low / step - 1e-6));
       static_cast<double>(index) <= high / step + 1e-6; ++index) {
    const double value = static_cast<double>(index) * step;
    view.push_back({{"at", place(value)}, {"label", label(value)}});
  }
  return view;
}

} // namespace graft
