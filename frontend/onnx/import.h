#pragma once

#include "compiler/graph.h"
#include "frontend/dims.h"
#include "frontend/notes.h"

#include <filesystem>
#include <set>

namespace graft {

/// Reads an ONNX file into a module with the one entry `run`. A refusal starts with the file's
/// name.
Module importOnnx(const std::filesystem::path& file, const Dims& dims = {},
                  const NoteSink& note = {});

/// Gives the sizes of an input from those that the file declares, in which 0 is a symbolic one.
using InputSizer = std::function<Shape(const std::string& input, const Shape& declared)>;

/// The same, for training: weights are named parameters, not constants. See docs/onnx.md.
Module importTrainableOnnx(const std::filesystem::path& file, const InputSizer& sizeInput);

/// The files that hold a model's external weights, by the names that it gives them.
std::set<std::filesystem::path> externalFilesOf(const std::filesystem::path& file);

} // namespace graft
