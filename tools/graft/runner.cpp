#include "tools/graft/runner.h"

#include "codegen/link/process.h"
#include "compiler/error.h"
#include "compiler/files.h"
#include "tools/graft/driver.h"
#include "tools/graft/emulator.h"
#include "tools/graft/inputs.h"

#include <fmt/format.h>

#include <sys/utsname.h>

namespace graft {
namespace {

namespace fs = std::filesystem;

/// The loader refuses a library for another architecture, so its manifest is read here. Whatever
/// else may be wrong with the folder is left for the loader to explain.
std::optional<Manifest> foreignManifest(const fs::path& folder) {
  std::vector<Manifest> found;
  try {
    for (const fs::path& file : fs::directory_iterator(folder))
      if (file.extension() == ".json" && startsLikeManifest(readBytes(file)))
        found.push_back(parseManifest(readBytes(file)));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  utsname host{};
  uname(&host);
  if (found.size() != 1 || found.front().architecture == host.machine)
    return std::nullopt;
  return found.front();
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
      const Manifest::Entry& entry = manifest.entries.at(call.entry);
      put(call.entry, call.inputs.size(), entry.outputs.size());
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

void driveNatively(LoadedLibrary loaded, const fs::path& requests, const fs::path& replies) {
  runInChild("the compiled library", [&] {
    const DrivenLibrary library{
        .self = &loaded,
        .create = [](void* self, int threads) -> void* {
          return new LoadedContext(*static_cast<LoadedLibrary*>(self), threads);
        },
        .run =
            [](void* context, uint64_t entry, void* const* arguments, uint64_t count) {
              static_cast<LoadedContext*>(context)->run(entry, {arguments, count});
            },
        .destroy = [](void* context) { delete static_cast<LoadedContext*>(context); }};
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
  fail("--entry {}: the model's entries are {}", name, fmt::join(passed, ", "));
}

Runner::Runner(fs::path folder, std::string emulator)
    : folder_(std::move(folder)), emulator_(std::move(emulator)) {
  const std::optional<Manifest> foreign = foreignManifest(folder_);
  manifest_ = foreign ? *foreign : loaded_.emplace(folder_).manifest();
}

std::vector<Results> Runner::run(const std::vector<Session>& sessions) const {
  const TemporaryFolder scratch;
  const fs::path requests = scratch.path() / "requests", replies = scratch.path() / "replies";
  writeBytes(requests, encodeRequests(manifest_, sessions));
  writeBytes(replies, "");
  if (loaded_ && emulator_.empty())
    driveNatively(*loaded_, requests, replies);
  else
    driveEmulated(manifest_, folder_, emulator_, requests, replies);

  const std::string bytes = readBytes(replies);
  std::span<const std::byte> rest = std::as_bytes(std::span(bytes));
  std::vector<Results> results;
  for (const Session& session : sessions) {
    results.emplace_back();
    for (const Call& call : session.calls)
      results.back().push_back(takeOutputs(manifest_.entries[call.entry], rest));
  }
  return results;
}

} // namespace graft
