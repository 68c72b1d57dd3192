#pragma once

#include "codegen/link/image.h"

namespace graft {

/// Such as `sm_87`.
std::string cudaArchitectureOf(const LibraryImage& image);

/// What `NAME_workspace_bytes` will return: the host memory of a context.
int64_t cudaWorkspaceBytes(const LibraryImage& image);

/// The text of `NAME.cu`: the kernels, the runtime, and each entry's launches.
std::string printCudaSource(const LibraryImage& image, uint32_t manifestChecksum);

/// The bytes of `NAME.weights`, which `NAME.cu` includes.
std::string cudaWeights(const LibraryImage& image);

} // namespace graft
