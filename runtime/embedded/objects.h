#pragma once

#include <string_view>

namespace graft {

/// The runtime as one relocatable ELF object for each architecture, made when Graft is built. The
/// picture calls are another, which only some libraries have.
extern const std::string_view x86RuntimeObject, x86PictureObject;
extern const std::string_view armRuntimeObject, armPictureObject;
extern const std::string_view androidRuntimeObject, androidPictureObject;
extern const std::string_view armv7RuntimeObject, armv7PictureObject, armv7BuiltinsObject;

} // namespace graft
