#pragma once

#include "compiler/graph.h"

#include <filesystem>

namespace graft {

/// Writes a module that has one entry and writes no state. A failure leaves `file` as it was.
void exportOnnx(const Module& module, const std::filesystem::path& file);

} // namespace graft
