#pragma once

#include <string>
#include <string_view>

namespace graft {

/// BLAKE3, as 64 hexadecimal digits.
std::string digest(std::string_view bytes);

} // namespace graft
