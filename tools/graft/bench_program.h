#pragma once

#include "runtime/manifest.h"
#include "tools/graft/commands.h"

namespace graft {

/// Writes a static program that times the library in `folder`, to be copied to a board.
void writeBenchProgram(const Manifest& manifest, const std::filesystem::path& folder,
                       const BenchCommand& command);

} // namespace graft
