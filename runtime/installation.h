#pragma once

#include <filesystem>

namespace graft {

/// The folder that holds Graft's `bin`, `lib` and `share`: the build folder, an install prefix or
/// the Python package. It is found from where this code was loaded, so the tree may be moved.
std::filesystem::path installationFolder();

} // namespace graft
