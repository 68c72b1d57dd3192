#include "tools/graft/runner.h"

#include "codegen/link/link.h"
#include "codegen/link/nvcc.h"
#include "codegen/link/process.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "tools/graft/batches.h"
#include "tools/graft/driver.h"
#include "tools/graft/driver_program.h"
#include "tools/graft/inputs.h"

#include <fmt/format.h>

namespace graft {
namespace {

namespace fs = std::filesystem;

bool canLoad(const Manifest& manifest, const fs::path& folder) {
  if (manifest.architecture != Manifest::cuda)
    return isForThisProcessor(manifest);
  // Loading is much quicker than building, but whoever names a compiler wants it used.
  std::error_code ignored;
  return !chosenNvcc() && fs::exists(folder / fmt::format("lib{}.so", manifest.name), ignored);
}

int64_t samplesOf(const Manifest& manifest, const Call& call) {
  return call.entry == anyCountEntry(manifest) ? countSamples(call.inputs, manifest.sampleBytes)
                                               : 0;
}

Manifest::Entry entryOf(const Manifest& manifest, const Call& call) {
  return call.entry == anyCountEntry(manifest) ? batchEntry(manifest, samplesOf(manifest, call))
                                               : manifest.entries.at(call.entry);
}

std::string encodeRequests(const Manifest& manifest, const std::vector<Session>& sessions) {
  std::string bytes;
  const auto put = [&](auto... numbers) {
    for (const uint64_t number : {static_cast<uint64_t>(numbers)...})
      bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  put(sessions.size());
  for (const Session& session : sessions) {
    put(session.threads, session.calls.size());
    for (const Call& call : session.calls) {
      const Manifest::Entry entry = entryOf(manifest, call);
      put(call.entry, samplesOf(manifest, call), call.inputs.size(), entry.outputs.size());
      for (const Array& input : call.inputs) {
        put(input.bytes().size(), byteWidth(input.dtype()));
        bytes.append(reinterpret_cast<const char*>(input.bytes().data()), input.bytes().size());
      }
      for (const Manifest::Tensor& output : entry.outputs)
        put(typeOf(output).bytes(), byteWidth(typeOf(output).dtype));
    }
  }
  return bytes;
}

Arrays takeOutputs(const Manifest::Entry& entry, std::span<const std::byte>& replies) {
  Arrays outputs;
  for (const Manifest::Tensor& output : entry.outputs) {
    const Type type = typeOf(output);
    if (std::ssize(replies) < type.bytes())
      fail("the library's process ended without writing the output '{}'", output.name);
    outputs.emplace_back(type.dtype, type.shape,
                         std::vector(replies.begin(), replies.begin() + type.bytes()));
    replies = replies.subspan(type.bytes());
  }
  return outputs;
}

struct NativeContext {
  LoadedContext context;
  size_t anyCount;

  void run(const DrivenCall& call) {
    const std::span arguments(call.arguments, call.argumentCount);
    if (call.entry == anyCount)
      context.runBatch(call.samples, arguments);
    else
      context.run(call.entry, arguments);
  }
};

void driveNatively(LoadedLibrary loaded, const fs::path& requests, const fs::path& replies) {
  runInChild("the compiled library", [&] {
    const DrivenLibrary library{
        .self = &loaded,
        .create = [](void* self, int threads) -> void* {
          const auto& owner = *static_cast<LoadedLibrary*>(self);
          return new NativeContext{{owner, threads}, anyCountEntry(owner.manifest())};
        },
        .run = [](void* context,
                  const DrivenCall* call) { static_cast<NativeContext*>(context)->run(*call); },
        .destroy = [](void* context) { delete static_cast<NativeContext*>(context); }};
    driveLibrary(&library, requests.c_str(), replies.c_str());
  });
}

} // namespace

size_t findEntry(const Manifest& manifest, std::string_view name) {
  std::vector<std::string_view> passed;
  for (const Manifest::Entry& entry : manifest.entries) {
    if (name.empty() || entry.name == name)
      return passed.size();
    passed.emplace_back(entry.name);
  }
  if (!manifest.batchSizes.empty() && name == passed.emplace_back(BatchSizes::call))
    return anyCountEntry(manifest);
  fail("--entry {}: the model's entries are {}", name, fmt::join(passed, ", "));
}

void compileForRunner(Module module, const fs::path& folder, const CompileOptions& options) {
  LibraryImage image = compileToImage(std::move(module), options);
  if (image.target.architecture == Architecture::Cuda)
    writeCudaSources(image, folder);
  else
    writeLibrary(std::move(image), folder);
}

Runner::Runner(fs::path folder, std::string emulator)
    : folder_(std::move(folder)), emulator_(std::move(emulator)), manifest_(loadManifest(folder_)) {
  if (canLoad(manifest_, folder_))
    loaded_.emplace(folder_);
}

std::vector<Results> Runner::run(const std::vector<Session>& sessions) const {
  const TemporaryFolder scratch;
  const fs::path requests = scratch.path() / "requests", replies = scratch.path() / "replies";
  writeBytes(requests, encodeRequests(manifest_, sessions));
  writeBytes(replies, "");
  if (loaded_ && emulator_.empty())
    driveNatively(*loaded_, requests, replies);
  else
    driveInProgram(manifest_, folder_, emulator_, requests, replies);

  const std::string bytes = readBytes(replies);
  std::span<const std::byte> rest = std::as_bytes(std::span(bytes));
  std::vector<Results> results;
  for (const Session& session : sessions) {
    results.emplace_back();
    for (const Call& call : session.calls)
      results.back().push_back(takeOutputs(entryOf(manifest_, call), rest));
  }
  return results;
}

} // namespace graft
