#include "codegen/link/nvcc.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/commands.h"
#include "tools/graft/depfile.h"

#include <fmt/core.h>

namespace graft {

void execute(const CompileCommand& command) {
  const CompileOptions options = compileOptions(command.model);
  const std::filesystem::path manifest = command.output / (options.name + ".json");
  training::refuseFileOfRun(manifest);
  if (!command.depfile.empty())
    training::refuseFileOfRun(command.depfile);
  compile(loadModel(command.model), command.output, options);
  if (!command.depfile.empty())
    writeDepfile(command.depfile, manifest, command.model);
  const bool isCuda = parseTarget(options.target).architecture == Architecture::Cuda;
  const bool built = !isCuda || findNvcc();
  print(fmt::format(
      "wrote {2}{3}{0}.h and {0}.json for {1} in {4}\n", options.name,
      isCuda ? "cuda " + options.cudaArchitecture : options.target,
      built ? fmt::format("lib{0}.so, lib{0}.a, ", options.name) : "",
      isCuda ? fmt::format("{0}.cu, {0}.weights, a Makefile, a self-check, ", options.name) : "",
      command.output.string()));
  if (!built)
    report("note", "there is no nvcc on the PATH or in NVCC, so the libraries were not built; run "
                   "`make` in that folder on a machine with the CUDA toolkit");
}

} // namespace graft
