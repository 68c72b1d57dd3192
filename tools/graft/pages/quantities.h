#pragma once

#include <string>

namespace graft {

/// To three figures, with a metric prefix: `12.5 kB` for 12,544 and `B`.
std::string quantity(double value, std::string_view unit = "");

inline std::string byteCount(int64_t bytes) { return quantity(static_cast<double>(bytes), "B"); }

} // namespace graft
