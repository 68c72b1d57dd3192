#pragma once

#include <string>
#include <string_view>

namespace graft {

constexpr size_t digestDigits = 64;

/// BLAKE3, in hexadecimal.
std::string digest(std::string_view bytes);

} // namespace graft
