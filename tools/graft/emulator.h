#pragma once

#include "runtime/manifest.h"

#include <filesystem>

namespace graft {

/// Links driver.c with the `libNAME.a` in `folder`, and runs that on `requests` under `emulator`:
/// a command with its options, or nothing for qemu's defaults.
void driveEmulated(const Manifest& manifest, const std::filesystem::path& folder,
                   const std::string& emulator, const std::filesystem::path& requests,
                   const std::filesystem::path& replies);

} // namespace graft
