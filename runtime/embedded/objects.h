#pragma once

#include <string_view>

namespace graft {

/// The runtime as one relocatable ELF object for each architecture, made when Graft is built.
extern const std::string_view x86RuntimeObject;
extern const std::string_view armRuntimeObject;

} // namespace graft
