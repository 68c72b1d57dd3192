#include "tools/graft/pages/quantities.h"

#include <fmt/format.h>

#include <array>

namespace graft {

std::string quantity(double value, std::string_view unit) {
  if (value == 0)
    return "0";
  constexpr std::array prefixes = {"n", "µ", "m", "", "k", "M", "G", "T"};
  size_t prefix = 0;
  for (value *= 1e9; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix)
    value /= 1000;
  const std::string suffix = prefixes[prefix] + std::string(unit);
  return fmt::format("{:.3g}{}{}", value, suffix.empty() ? "" : " ", suffix);
}

} // namespace graft
