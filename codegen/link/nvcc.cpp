#include "codegen/link/nvcc.h"

#include "codegen/link/process.h"

#include <fmt/core.h>
#include <llvm/Support/Program.h>

#include <cstdlib>

namespace graft {

std::optional<std::string> chosenNvcc() {
  const char* chosen = std::getenv("NVCC");
  return chosen && *chosen ? std::optional<std::string>(chosen) : std::nullopt;
}

std::optional<std::string> findNvcc() {
  const std::optional<std::string> chosen = chosenNvcc();
  const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(chosen.value_or("nvcc"));
  // Absolute, since it runs in another folder.
  return found ? std::filesystem::absolute(*found).string() : chosen;
}

std::vector<std::string> nvccFlags(std::string_view architecture) {
  // Without exceptions and guarded statics, the library needs nothing of libstdc++.
  return {"-std=c++17", "-O3", fmt::format("-arch={}", architecture), "-Xcompiler",
          "-fPIC,-fno-exceptions,-fno-threadsafe-statics"};
}

void runNvcc(std::string_view subject, const std::filesystem::path& folder,
             std::string_view architecture, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = nvccFlags(architecture);
  command.insert(command.begin(), findNvcc().value_or("nvcc"));
  command.insert(command.end(), arguments.begin(), arguments.end());
  runProgram(subject, command,
             "install the CUDA toolkit, and put its nvcc on the PATH or name it in NVCC", folder);
}

} // namespace graft
