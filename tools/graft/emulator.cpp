#include "tools/graft/emulator.h"

#include "codegen/link/process.h"
#include "compiler/files.h"
#include "driver_text.h"

#include <fmt/core.h>

#include <iterator>
#include <sstream>

namespace graft {
namespace {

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
static void *create(void *self, int threads) {{
  {name}_context *context = NULL;
  check({name}_create(&context, threads, NULL));
  return context;
}}
static void run(void *context, uint64_t entry, void *const *arguments, uint64_t count) {{
{calls}}}
static void destroy(void *context) {{ {name}_destroy(context); }}

int main(int argc, char **argv) {{
  const struct DrivenLibrary library = {{NULL, create, run, destroy}};
  driveLibrary(&library, argv[1], argv[2]);
}}
)";

std::string generateMain(const Manifest& manifest) {
  std::string calls;
  for (size_t index = 0; index < manifest.entries.size(); ++index) {
    const Manifest::Entry& entry = manifest.entries[index];
    std::string arguments;
    for (size_t i = 0; i < entry.inputs.size() + entry.outputs.size(); ++i)
      arguments += fmt::format(", arguments[{}]", i);
    calls += fmt::format("  if (entry == {0}) check({1}_{2}(context{3}));\n", index, manifest.name,
                         entry.name, arguments);
  }
  return fmt::format(mainText, fmt::arg("name", manifest.name), fmt::arg("calls", calls));
}

} // namespace

void driveEmulated(const Manifest& manifest, const std::filesystem::path& folder,
                   const std::string& emulator, const std::filesystem::path& requests,
                   const std::filesystem::path& replies) {
  const TemporaryFolder scratch;
  const std::filesystem::path& build = scratch.path();
  writeBytes(build / "driver.h", driverHeaderText);
  writeBytes(build / "driver.c", driverSourceText);
  writeBytes(build / "library.h", readBytes(folder / (manifest.name + ".h")));
  writeBytes(build / "main.c", generateMain(manifest));
  runProgram(fmt::format("building a program to run the {} library", manifest.target),
             {manifest.architecture + "-linux-gnu-gcc", "-static", "-o", build / "driver",
              build / "main.c", build / "driver.c",
              std::filesystem::absolute(folder / fmt::format("lib{}.a", manifest.name)), "-lm",
              "-lpthread"},
             "install that cross compiler and its C library (for ARM, the packages "
             "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross)");

  std::istringstream words(emulator.empty() ? "qemu-" + manifest.architecture : emulator);
  std::vector<std::string> command(std::istream_iterator<std::string>(words), {});
  command.insert(command.end(), {build / "driver", requests, replies});
  runProgram(fmt::format("emulating the {} library", manifest.target), command,
             "install the package qemu-user, or name another with --emulator");
}

} // namespace graft
