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
  LoadedContext(const LoadedLibrary& library, int threads);

  /// `arguments` are the entry's inputs and then its outputs, dense and row-major.
  void run(size_t entry, std::span<void* const> arguments);
  /// Runs, and returns the nanoseconds that each step took.
  std::vector<uint64_t> profile(size_t entry, std::span<void* const> arguments);

  /// The one of `manifest().variants` that was chosen for this processor.
  std::string_view variant() const;
  int threads() const;

private:
  LoadedLibrary library;
  std::unique_ptr<void, std::function<void(void*)>> context;
};

} // namespace graft
