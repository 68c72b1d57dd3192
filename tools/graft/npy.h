#pragma once

#include "compiler/array.h"

#include <filesystem>

namespace graft {

/// Reads what `numpy.save` writes: versions 1 to 3, either byte order and either axis order.
Array readNpy(const std::filesystem::path& file);
/// NumPy has no bfloat16, so that is written as float32.
void writeNpy(const std::filesystem::path& file, const Array& array);

} // namespace graft
