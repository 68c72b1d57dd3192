#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace graft::fuzz {

/// The model with another number, shape, type, operand or attribute somewhere. Changed bytes seldom
/// get past Protobuf's lengths. Nothing if the bytes are no model with a node.
std::optional<std::string> mutateOnnx(std::string_view bytes, unsigned seed);

} // namespace graft::fuzz
