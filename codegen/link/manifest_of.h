#pragma once

#include "codegen/link/image.h"
#include "runtime/manifest.h"

namespace graft {

/// What `NAME.json` says, but for the size of `libNAME.so` and the checksum.
Manifest manifestOf(const LibraryImage& image, int64_t workspaceBytes);

Manifest::Entry describe(const LibraryImage::Entry& entry);

} // namespace graft
