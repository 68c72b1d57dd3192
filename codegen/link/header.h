#pragma once

#include "codegen/link/image.h"

namespace graft {

/// The text of `NAME.h`. Refuses an entry whose name the header needs for something else.
std::string printHeader(const LibraryImage& image);

} // namespace graft
