#pragma once

#include "codegen/link/image.h"
#include "passes/pipeline.h"

#include <filesystem>
#include <set>

namespace graft {

struct CompileOptions {
  std::string name = "model"; ///< The NAME in `libNAME.so` and `NAME_run`: a C identifier.
  std::string target = "host";
  std::set<std::string> disabledFusions;
  /// For the `cuda` target: the architecture that tiles are chosen for and that the build files
  /// name.
  std::string cudaArchitecture = "sm_75";
  /// F16 or BF16: how weights and activations are stored and multiplied. For int8, see `quantise`.
  DType precision = DType::F32;
};

/// How `compile` runs the passes.
PassOptions passOptionsFor(const CompileOptions& options);

/// Runs the passes and generates every kernel.
LibraryImage compileToImage(Module module, const CompileOptions& options);

/// Writes `libNAME.so`, `libNAME.a`, `NAME.h` and `NAME.json` into `folder`: all of them or none.
void compile(Module module, const std::filesystem::path& folder, const CompileOptions& options);

enum class Listing : uint8_t {
  Plan,     ///< Stages, tiles and buffers.
  Assembly, ///< Of the target's first variant.
};

/// What `compile` would generate for each kernel, as text.
std::string listKernels(Module module, const CompileOptions& options, Listing listing);

} // namespace graft
