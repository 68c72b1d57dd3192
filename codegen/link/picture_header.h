#pragma once

#include "codegen/link/header_sections.h"

namespace graft {

/// The part of `NAME.h` for the calls that take a picture. It is empty if the library has none.
std::string printPictureSection(const LibraryImage& image, const DefineMacro& define);

} // namespace graft
