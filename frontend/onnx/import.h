#pragma once

#include "compiler/graph.h"
#include "frontend/dims.h"

#include <filesystem>
#include <functional>

namespace graft {

/// Hears of each choice that was made for the user, as one sentence.
using NoteSink = std::function<void(const std::string&)>;

/// Reads an ONNX file into a module with the one entry `run`. A refusal starts with the file's
/// name.
Module importOnnx(const std::filesystem::path& file, const Dims& dims = {},
                  const NoteSink& note = {});

} // namespace graft
