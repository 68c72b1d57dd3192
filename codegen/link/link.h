#pragma once

#include "codegen/link/image.h"

#include <filesystem>

namespace graft {

/// Refuses a NAME that cannot begin the library's C symbols and file names.
void checkLibraryName(std::string_view name);

/// Writes `libNAME.so`, `libNAME.a`, `NAME.h` and `NAME.json` into `folder`, creating it if need
/// be: all of them or none. Earlier files are replaced, never written over.
void writeLibrary(const LibraryImage& image, const std::filesystem::path& folder);

} // namespace graft
