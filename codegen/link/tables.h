#pragma once

#include "codegen/link/image.h"

namespace graft {

/// The name by which the tables call one of `image.functions`. It is unique, whatever the symbols.
std::string linkedName(const LibraryImage& image, size_t variant, size_t function);

/// Where the weights go. They are put in after linking, since each tool would copy them.
constexpr std::string_view weightsSection = ".rodata.weights";

/// An object with an empty `weightsSection`, the runtime's `graftLibrary`, and a function
/// `NAME_<entry>` for each entry. As in the runtime, `NAME` is meant literally.
std::string emitTables(const LibraryImage& image);

/// An object that defines every import as a function that does nothing.
std::string emitImportStubs(Architecture architecture);

/// What `NAME_workspace_bytes(1)` will return.
int64_t workspaceBytesForOneThread(const LibraryImage& image);

} // namespace graft
