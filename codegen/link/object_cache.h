#pragma once

#include "codegen/link/digest.h"

#include <filesystem>
#include <optional>

namespace graft {

/// Compiled kernels, kept in `$GRAFT_CACHE_DIR` or else in `graft` under the user's cache folder.
/// Threads and processes may share it, and one build of Graft never sees another's objects.
/// Nothing here fails: a damaged entry is a miss, and a folder that cannot be used keeps nothing.
class ObjectCache {
public:
  ObjectCache();

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view object) const;
  /// Drops the entries that have gone unused the longest. It is cheap to call after each compile.
  void prune() const;

private:
  std::filesystem::path entryPath(std::string_view key) const;

  std::string buildId;
  std::filesystem::path folder; ///< Empty when there is no caching.
};

} // namespace graft
