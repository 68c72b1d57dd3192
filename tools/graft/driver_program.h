#pragma once

#include "runtime/manifest.h"

#include <filesystem>

namespace graft {

/// Builds C `sources` with the `libNAME.a` in `folder`, by the compiler for its processor.
void linkStatically(const Manifest& manifest, const std::filesystem::path& folder,
                    const std::vector<std::filesystem::path>& sources,
                    const std::filesystem::path& program);

/// Builds driver.c with the `libNAME.a` or the `NAME.cu` in `folder`, and runs that on `requests`
/// under `emulator`: a command with its options. With none, only a CUDA program runs without qemu.
void driveInProgram(const Manifest& manifest, const std::filesystem::path& folder,
                    const std::string& emulator, const std::filesystem::path& requests,
                    const std::filesystem::path& replies);

} // namespace graft
