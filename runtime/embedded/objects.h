#pragma once

#include <string_view>

namespace graft {

/// The runtime as one relocatable ELF object for each architecture, made when Graft is built. The
/// picture calls are another, which only some libraries have.
extern const std::string_view x86RuntimeObject, x86PictureObject;
extern const std::string_view armRuntimeObject, armPictureObject;

} // namespace graft
