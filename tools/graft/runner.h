#pragma once

#include "codegen/compile.h"
#include "compiler/trial.h"
#include "runtime/loader.h"

#include <filesystem>

namespace graft {

/// Calls on one new context.
struct Session {
  int threads;
  Calls calls;
};

/// Where the entry that `--entry` names is. With no name, the first. It may be `anyCountEntry`.
size_t findEntry(const Manifest& manifest, std::string_view name);

/// As `compile`, but for CUDA only the sources, which a `Runner` builds into its own program.
void compileForRunner(Module module, const std::filesystem::path& folder,
                      const CompileOptions& options);

/// Runs a compiled library in a child process, with guard pages round its arguments. One for
/// another architecture runs under an emulator, as does any if `emulator` is not empty.
class Runner {
public:
  Runner(std::filesystem::path folder, std::string emulator);

  const Manifest& manifest() const { return manifest_; }
  std::vector<Results> run(const std::vector<Session>& sessions) const;

private:
  std::filesystem::path folder_;
  std::string emulator_;
  Manifest manifest_;
  std::optional<LoadedLibrary> loaded_; ///< Empty where a program has to be built.
};

} // namespace graft
