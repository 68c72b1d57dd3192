#pragma once

#include "runtime/files.h"

// Telling a user what a file is, where it is not what an option wants.

namespace graft {

/// As much of a file as the functions here look at.
std::string readStart(InputFile& file);

enum class WantedFile : uint8_t { Onnx, Model, Safetensors, Npy };

/// Whether the start marks a kind of file that Graft knows of.
bool isKnownKindOfFile(std::string_view start);
bool isGitLfsPointer(std::string_view start);

/// Such as "is not an ONNX model, but a web page; download the file itself".
std::string describeWrongFile(std::string_view start, WantedFile wanted);

} // namespace graft
