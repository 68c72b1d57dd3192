#pragma once

#include "codegen/link/image.h"

#include <filesystem>

namespace graft {

struct Module;

/// Refuses a NAME that cannot begin the library's C symbols and file names.
void checkLibraryName(std::string_view name);

/// Writes `libNAME.so`, `libNAME.a`, `NAME.h` and `NAME.json` into `folder`, creating it if need
/// be: all of them or none. Earlier files are replaced, never written over.
///
/// For CUDA it writes `NAME.cu`, `NAME.weights` and a Makefile too, and the two libraries only
/// where there is an nvcc. Given the model that the image was compiled from, it adds a self-check.
void writeLibrary(LibraryImage image, const std::filesystem::path& folder,
                  const Module* reference = nullptr);

/// The same for a CUDA image, but with no self-check, and building nothing.
void writeCudaSources(const LibraryImage& image, const std::filesystem::path& folder);

} // namespace graft
