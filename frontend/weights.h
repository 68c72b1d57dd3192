#pragma once

#include "compiler/graph.h"

#include <filesystem>

namespace graft {

/// Sets every state of the module from the tensor of the same name in a safetensors file. Missing,
/// unknown and misshapen tensors are refused by name, and the module is then left as it was.
void loadWeights(Module& module, const std::filesystem::path& safetensors);

} // namespace graft
