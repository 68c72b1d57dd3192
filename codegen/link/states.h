#pragma once

#include "codegen/link/image.h"

namespace graft {

/// An image's states as a library holds them: runtime/embedded/state_table.h.
struct StoredStates {
  struct Row {
    std::string name;
    uint64_t offset, bytes, storedBytes;
  };
  std::vector<Row> rows;
  uint64_t bytes = 0;
  uint64_t layout = 0;
  std::vector<std::byte> initialValues; ///< Of the states that do not start as zeros.

  explicit StoredStates(const LibraryImage& image);

  /// What `NAME_saved_bytes` will return.
  int64_t savedBytes() const;
};

/// Whether these are the states of a training library.
bool trains(const LibraryImage& image);

} // namespace graft
