#include "runtime/error.h"
#include "tools/graft/batches.h"
#include "tools/graft/commands.h"
#include "tools/graft/inputs.h"
#include "tools/graft/npy.h"
#include "tools/graft/runner.h"

#include <algorithm>
#include <cctype>

namespace graft {
namespace {

/// A tensor may have any name, such as `/head/Gemm:0` or `../x`.
std::string fileNameFor(std::string name, std::set<std::string>& taken) {
  constexpr size_t longest = 200;
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(name, unsafe, '_');
  if (name.empty() || name.front() == '.' || name.front() == '-')
    name.insert(0, "_");
  name.resize(std::min(name.size(), longest));
  std::string unique = name;
  for (int number = 2; !taken.insert(unique).second; ++number)
    unique = fmt::format("{}_{}", name, number);
  return unique + ".npy";
}

} // namespace

void execute(const RunCommand& command) {
  const TemporaryFolder scratch;
  const Runner runner(libraryFolder(command.model, scratch, compileForRunner), command.emulator);
  const Manifest& manifest = runner.manifest();
  const size_t index = command.entry.empty() && !manifest.batchSizes.empty()
                           ? anyCountEntry(manifest)
                           : findEntry(manifest, command.entry);
  const bool takesAnyCount = index == anyCountEntry(manifest);
  const Manifest::Entry entry = takesAnyCount ? batchEntry(manifest, 1) : manifest.entries[index];
  const Call call{index, readInputs(signatureOf(entry), command.inputs, {},
                                    takesAnyCount ? manifest.sampleBytes : Ints{})};
  const Arrays outputs = runner.run({{command.threads, {call}}})[0][0];

  std::error_code error;
  std::filesystem::create_directories(command.output, error);
  if (error)
    fail("-o {}: cannot make this folder: {}", command.output.string(), error.message());
  std::set<std::string> taken;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::filesystem::path file = command.output / fileNameFor(entry.outputs[i].name, taken);
    writeNpy(file, outputs[i]);
    print(fmt::format("wrote {}: {}\n", file.string(), toString(outputs[i].type())));
  }
}

} // namespace graft
