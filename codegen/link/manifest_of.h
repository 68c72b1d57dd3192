#pragma once

#include "codegen/link/image.h"
#include "runtime/manifest.h"

namespace graft {

/// What `NAME.json` says, with its checksum. `sharedLibrary` is empty for CUDA, where the library
/// may be built later.
Manifest manifestOf(const LibraryImage& image, int64_t workspaceBytes,
                    std::string_view sharedLibrary);

} // namespace graft
