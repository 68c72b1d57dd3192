#pragma once

#include "codegen/link/image.h"
#include "compiler/graph.h"

#include <filesystem>

namespace graft {

/// `writeLibrary` for CUDA, on an image that has been checked. It builds the libraries if `build`.
void writeCudaFiles(const LibraryImage& image, const std::filesystem::path& folder,
                    const Module* reference, bool build);

} // namespace graft
