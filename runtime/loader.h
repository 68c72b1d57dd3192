#pragma once

#include "runtime/manifest.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

namespace graft {

/// The manifest of a folder that `graft compile` wrote, whatever its target.
Manifest loadManifest(const std::filesystem::path& path);
bool isForThisProcessor(const Manifest& manifest);

/// A folder that `graft compile` wrote, loaded into this process. Copies share one mapping.
/// Every failure here is a `std::runtime_error` with a message for the user.
class LoadedLibrary {
public:
  /// Takes the folder, or one `NAME.json` in it.
  explicit LoadedLibrary(const std::filesystem::path& path);

  const Manifest& manifest() const;
  /// Where the entry of this name is in `manifest().entries`.
  size_t entryIndex(std::string_view name) const;
  /// Where the state of this name is in `manifest().states`.
  size_t stateIndex(std::string_view name) const;
  /// Zero for a number of threads that the library refuses.
  size_t workspaceBytes(int threads) const;

private:
  friend class LoadedContext;
  struct Mapping;
  std::shared_ptr<const Mapping> mapping;
};

/// A workspace and its threads. It keeps its library loaded.
class LoadedContext {
public:
  /// `threads` includes the caller; 0 means one for each processor that this process may use.
  /// A CUDA context lives on the first GPU that `CUDA_VISIBLE_DEVICES` lists when the process
  /// creates its first one.
  LoadedContext(const LoadedLibrary& library, int threads);

  /// `arguments` are the entry's inputs and then its outputs, dense and row-major.
  void run(size_t entry, std::span<void* const> arguments);
  /// Any number of samples, through a library with several batch sizes.
  void runBatch(size_t count, std::span<void* const> arguments);
  /// Runs, and returns the nanoseconds that each step took.
  std::vector<uint64_t> profile(size_t entry, std::span<void* const> arguments);

  /// `index` is into `manifest().states`. The memory is the host's, and exactly the state's size.
  void readState(size_t index, std::span<std::byte> to);
  void writeState(size_t index, std::span<const std::byte> from);
  /// Every state, as a block that any library with the same states restores.
  std::vector<std::byte> saveStates();
  void restoreStates(std::span<const std::byte> block);

  struct StateSpan {
    void* address; ///< In device memory for CUDA.
    size_t bytes;
  };
  /// The states whose names start with `prefix`, with zeros between them, to be changed in place
  /// between calls. Refuses a prefix that no state has.
  StateSpan stateSpan(const std::string& prefix);
  /// A CUDA context's `cudaStream_t`, or null for a processor's. Every call here waits for the work
  /// that is queued on it, such as NCCL's, and has finished its own when it returns.
  void* stream() const;

  /// The one of `manifest().variants` that was chosen for this processor.
  std::string_view variant() const;
  int threads() const;

private:
  LoadedLibrary library;
  std::unique_ptr<void, std::function<void(void*)>> context;
};

} // namespace graft
