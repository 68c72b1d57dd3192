#include "runtime/loader.h"

#include "runtime/error.h"
#include "runtime/library_files.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

namespace graft {
namespace {

namespace fs = std::filesystem;

/// A library mapped from a private copy. `dlopen` hands back an existing mapping for a path that it
/// has seen, so each copy keeps its descriptor, and thus its path, until it is unmapped.
class SharedObject {
public:
  SharedObject(const std::string& fileName, std::string_view bytes)
      : copy(fdopen(memfd_create(fileName.c_str(), MFD_CLOEXEC), "w"), std::fclose) {
    if (!copy || std::fwrite(bytes.data(), 1, bytes.size(), copy.get()) != bytes.size() ||
        std::fflush(copy.get()) != 0)
      fail("cannot load {}: {}", fileName, std::strerror(errno));
    std::string path = fmt::format("/proc/self/fd/{}", fileno(copy.get()));
    handle.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (!handle)
      fail("cannot load {}: {}", fileName, dlerror());
  }

  void* find(const std::string& symbol) const {
    void* address = dlsym(handle.get(), symbol.c_str());
    if (!address)
      fail("the library lacks {}; compile the model again", symbol);
    return address;
  }

private:
  std::unique_ptr<FILE, int (*)(FILE*)> copy;
  std::unique_ptr<void, int (*)(void*)> handle{nullptr, dlclose};
};

/// The library refuses null pointers, but that is how an empty tensor often comes.
std::vector<void*> checkedArguments(const Manifest& manifest, size_t index,
                                    std::span<void* const> arguments) {
  if (index >= manifest.entries.size())
    fail("{} has no entry {}", manifest.name, index);
  const Manifest::Entry& entry = manifest.entries[index];
  if (size_t wanted = entry.inputs.size() + entry.outputs.size(); arguments.size() != wanted)
    fail("{}_{} takes {} tensors, not {}", manifest.name, entry.name, wanted, arguments.size());
  static std::max_align_t emptyTensor;
  std::vector<void*> result;
  for (const auto* tensors : {&entry.inputs, &entry.outputs})
    for (const Manifest::Tensor& tensor : *tensors)
      result.push_back(tensor.bytes == 0 ? &emptyTensor : arguments[result.size()]);
  return result;
}

/// Refuses a wrong index or size. An empty state is not, as it may come with a null pointer.
bool isWorthCopying(const Manifest& manifest, size_t index, size_t bytes) {
  if (index >= manifest.states.size())
    fail("{} has no state {}", manifest.name, index);
  const Manifest::Tensor& state = manifest.states[index];
  if (std::cmp_not_equal(bytes, state.bytes))
    fail("state '{}' of {} has {} bytes, not {}", state.name, manifest.name, state.bytes, bytes);
  return bytes > 0;
}

void expectStates(const Manifest& manifest) {
  if (manifest.states.empty())
    fail("{} has no states", manifest.name);
}

} // namespace

struct LoadedLibrary::Mapping {
  explicit Mapping(const fs::path& path)
      : manifest(readManifest(path)),
        object(sharedLibraryBeside(path).filename(), readCheckedLibrary(path, manifest)) {
    if (manifest.architecture == Manifest::cuda &&
        function<uint32_t()>("checksum")() != manifest.checksum)
      fail("{} does not belong with {}; compile the model again",
           sharedLibraryBeside(path).string(), path.filename().string());
  }

  template <typename Signature>
  Signature* function(std::string_view suffix) const {
    return reinterpret_cast<Signature*>(object.find(fmt::format("{}_{}", manifest.name, suffix)));
  }

  void check(int status) const {
    if (status != 0)
      fail("cannot run {}: {}", manifest.name, function<const char*(int)>("error_string")(status));
  }

  /// Makes a call that returns a status.
  template <typename... Arguments>
  void invoke(std::string_view suffix, Arguments... arguments) const {
    check(function<int(Arguments...)>(suffix)(arguments...));
  }

  Manifest manifest;
  SharedObject object;
  int (*call)(void*, int, void* const*) = function<int(void*, int, void* const*)>("call");
};

LoadedLibrary::LoadedLibrary(const fs::path& path)
    : mapping(std::make_shared<Mapping>(findManifest(path))) {}

const Manifest& LoadedLibrary::manifest() const { return mapping->manifest; }

size_t LoadedLibrary::entryIndex(std::string_view name) const {
  const auto& entries = manifest().entries;
  auto entry = std::ranges::find(entries, name, &Manifest::Entry::name);
  if (entry == entries.end())
    fail("{} has no entry named '{}'", manifest().name, name);
  return entry - entries.begin();
}

size_t LoadedLibrary::stateIndex(std::string_view name) const {
  const auto& states = manifest().states;
  auto state = std::ranges::find(states, name, &Manifest::Tensor::name);
  if (state == states.end())
    fail("{} has no state named '{}'", manifest().name, name);
  return state - states.begin();
}

size_t LoadedLibrary::workspaceBytes(int threads) const {
  return mapping->function<size_t(int)>("workspace_bytes")(threads);
}

LoadedContext::LoadedContext(const LoadedLibrary& library, int threads) : library(library) {
  void* created = nullptr;
  auto destroy = library.mapping->function<void(void*)>("destroy");
  library.mapping->invoke("create", &created, threads, static_cast<void*>(nullptr));
  // The deleter holds the library, so that it outlasts the workers whatever is moved or assigned.
  context = {created, [library, destroy](void* doomed) { destroy(doomed); }};
}

void LoadedContext::run(size_t entry, std::span<void* const> arguments) {
  std::vector<void*> pointers = checkedArguments(library.manifest(), entry, arguments);
  library.mapping->check(
      library.mapping->call(context.get(), static_cast<int>(entry), pointers.data()));
}

void LoadedContext::runBatch(size_t count, std::span<void* const> arguments) {
  std::vector<void*> pointers = checkedArguments(library.manifest(), 0, arguments);
  library.mapping->invoke("call_batch", context.get(), count, pointers.data());
}

std::vector<uint64_t> LoadedContext::profile(size_t entry, std::span<void* const> arguments) {
  std::vector<void*> pointers = checkedArguments(library.manifest(), entry, arguments);
  // The spare element keeps the pointer from being null for an entry with no steps.
  std::vector<uint64_t> nanoseconds(library.manifest().entries[entry].stepCount + 1);
  library.mapping->invoke("profile", context.get(), static_cast<int>(entry), pointers.data(),
                          nanoseconds.data());
  nanoseconds.pop_back();
  return nanoseconds;
}

void LoadedContext::readState(size_t index, std::span<std::byte> to) {
  if (isWorthCopying(library.manifest(), index, to.size()))
    library.mapping->invoke("read_state", context.get(), static_cast<int>(index), to.data(),
                            to.size());
}

void LoadedContext::writeState(size_t index, std::span<const std::byte> from) {
  if (isWorthCopying(library.manifest(), index, from.size()))
    library.mapping->invoke("write_state", context.get(), static_cast<int>(index), from.data(),
                            from.size());
}

std::vector<std::byte> LoadedContext::saveStates() {
  expectStates(library.manifest());
  std::vector<std::byte> block(library.mapping->function<size_t()>("saved_bytes")());
  library.mapping->invoke("save_states", context.get(), block.data(), block.size());
  return block;
}

void LoadedContext::restoreStates(std::span<const std::byte> block) {
  expectStates(library.manifest());
  library.mapping->invoke("restore_states", context.get(), block.data(), block.size());
}

LoadedContext::StateSpan LoadedContext::stateSpan(const std::string& prefix) {
  expectStates(library.manifest());
  StateSpan span{};
  library.mapping->invoke("state_span", context.get(), prefix.c_str(), &span.address, &span.bytes);
  return span;
}

void* LoadedContext::stream() const {
  if (library.manifest().architecture != Manifest::cuda)
    return nullptr;
  return library.mapping->function<void*(void*)>("stream")(context.get());
}

std::string_view LoadedContext::variant() const {
  return library.mapping->function<const char*(void*)>("variant")(context.get());
}

int LoadedContext::threads() const {
  return library.mapping->function<int(void*)>("threads")(context.get());
}

} // namespace graft
