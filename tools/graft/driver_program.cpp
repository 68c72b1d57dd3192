#include "tools/graft/driver_program.h"

#include "codegen/architecture.h"
#include "codegen/link/nvcc.h"
#include "codegen/link/process.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "tools/graft/batches.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace graft {

extern const std::string_view driverHeaderText, driverSourceText;

namespace {

namespace fs = std::filesystem;

constexpr std::string_view mainText = R"(#include "driver.h"
#include "library.h"
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {{
  if (status != 0) {{
    fputs({name}_error_string(status), stderr);
    exit(1);
  }}
}}
static int contexts;
static void *create(void *self, int threads) {{
  ++contexts;
  {name}_context *context = NULL;
  check({name}_create(&context, threads, NULL));
  return context;
}}
{helpers}static void run(void *context, const struct DrivenCall *call) {{
  void *const *arguments = call->arguments;
{calls}}}
static void destroy(void *context) {{ {name}_destroy(context); }}

int main(int argc, char **argv) {{
  const struct DrivenLibrary library = {{NULL, create, run, destroy}};
  driveLibrary(&library, argv[1], argv[2]);
}}
)";

/// Calls on host pointers go through aligned staging, which would hide the buffers' placement from
/// the kernels. So every other context gets device buffers that are placed like the host's.
constexpr std::string_view deviceCallText = R"(#include <cuda_runtime_api.h>
static void checkCuda(cudaError_t error) {{ check(error ? {name}_ERROR_CUDA + error : 0); }}
static void runOnDevice(void *context, const struct DrivenCall *call) {{
  void *const *arguments = call->arguments;
  const uint64_t *bytes = call->bytes;
  const int count = call->argumentCount;
  void *allocations[count + 1], *placed[count + 1];
  for (int i = 0; i < count; ++i) {{
    const size_t offset = (uintptr_t)arguments[i] % 256;
    checkCuda(cudaMalloc(&allocations[i], offset + bytes[i]));
    placed[i] = (char *)allocations[i] + offset;
    checkCuda(cudaMemcpy(placed[i], arguments[i], bytes[i], cudaMemcpyHostToDevice));
  }}
{batchCall}  check({name}_call_device(context, call->entry, placed, NULL));
  for (int i = call->inputCount; i < count; ++i)
    checkCuda(cudaMemcpy(arguments[i], placed[i], bytes[i], cudaMemcpyDeviceToHost));
  for (int i = 0; i < count; ++i)
    checkCuda(cudaFree(allocations[i]));
}}
)";

/// Through the entry's own call, so that its prototype is tried too.
std::string generateCall(const Manifest& manifest, const Manifest::Entry& entry, size_t index) {
  std::string arguments = index == anyCountEntry(manifest) ? ", call->samples" : "";
  for (size_t i = 0; i < entry.inputs.size() + entry.outputs.size(); ++i)
    arguments += fmt::format(", arguments[{}]", i);
  return fmt::format("  if (call->entry == {}) check({}_{}(context{}));\n", index, manifest.name,
                     entry.name, arguments);
}

std::string generateMain(const Manifest& manifest) {
  const bool isCuda = manifest.architecture == Manifest::cuda;
  std::string calls, batchCall;
  if (isCuda)
    calls = "  if (contexts % 2 == 0) { runOnDevice(context, call); return; }\n";
  for (size_t index = 0; index < manifest.entries.size(); ++index)
    calls += generateCall(manifest, manifest.entries[index], index);
  if (!manifest.batchSizes.empty()) {
    calls += generateCall(manifest, batchEntry(manifest, 1), anyCountEntry(manifest));
    batchCall =
        fmt::format("  if (call->entry == {})\n"
                    "    check({}_call_batch_device(context, call->samples, placed, NULL));\n"
                    "  else",
                    anyCountEntry(manifest), manifest.name);
  }
  const std::string helpers = fmt::format(deviceCallText, fmt::arg("name", manifest.name),
                                          fmt::arg("batchCall", batchCall));
  return fmt::format(mainText, fmt::arg("name", manifest.name), fmt::arg("calls", calls),
                     fmt::arg("helpers", isCuda ? helpers : ""));
}

const Platform& platformFor(const Manifest& manifest) {
  const auto* found = std::ranges::find(platforms, manifest.architecture, &Platform::name);
  if (found == platforms.end())
    fail("{} is for '{}', which this version of Graft does not know", manifest.name,
         manifest.architecture);
  return *found;
}

std::string buildingFor(const Manifest& manifest) {
  return fmt::format("building a program to run the {} library", manifest.target);
}

/// Makes `driver` in the folder `build`.
void buildProgram(const Manifest& manifest, const fs::path& folder, const fs::path& build) {
  writeBytes(build / "driver.h", driverHeaderText);
  writeBytes(build / "driver.c", driverSourceText);
  writeBytes(build / "library.h", readBytes(folder / (manifest.name + ".h")));
  writeBytes(build / "main.c", generateMain(manifest));
  if (manifest.architecture == Manifest::cuda)
    runNvcc(buildingFor(manifest), folder, manifest.variants.at(0),
            {manifest.name + ".cu", build / "main.c", build / "driver.c", "-o", build / "driver"});
  else
    linkStatically(manifest, folder, {build / "main.c", build / "driver.c"}, build / "driver");
}

} // namespace

void linkStatically(const Manifest& manifest, const fs::path& folder,
                    const std::vector<fs::path>& sources, const fs::path& program) {
  std::vector<std::string> command{std::string(platformFor(manifest).compiler), "-static", "-o",
                                   program};
  command.insert(command.end(), sources.begin(), sources.end());
  command.insert(command.end(), {fs::absolute(folder / fmt::format("lib{}.a", manifest.name)),
                                 "-lm", "-lpthread"});
  runProgram(buildingFor(manifest), command,
             fmt::format("install the packages {}", platformFor(manifest).packages));
}

void driveInProgram(const Manifest& manifest, const fs::path& folder, const std::string& emulator,
                    const fs::path& requests, const fs::path& replies) {
  const TemporaryFolder build;
  buildProgram(manifest, folder, build.path());
  const bool isCuda = manifest.architecture == Manifest::cuda;
  std::istringstream words(emulator.empty() && !isCuda ? std::string(platformFor(manifest).emulator)
                                                       : emulator);
  std::vector<std::string> command(std::istream_iterator<std::string>(words), {});
  command.insert(command.end(), {build.path() / "driver", requests, replies});
  runProgram(fmt::format("{} the {} library", isCuda ? "running" : "emulating", manifest.target),
             command,
             isCuda ? "check --emulator, and that TMPDIR allows programs to run"
                    : "install the package qemu-user, or name another with --emulator");
}

} // namespace graft
