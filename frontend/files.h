#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

// A refusal here gives the cause alone; callers add the file's name.

namespace graft {

class InputFile {
public:
  explicit InputFile(const std::filesystem::path& file);

  uint64_t size() const { return size_; }
  /// Refuses a range past the end before it allocates.
  std::vector<std::byte> read(uint64_t offset, uint64_t count);

private:
  uint64_t size_ = 0;
  std::ifstream stream_;
};

/// Readers see the old contents or the new, never a part.
void replaceFile(const std::filesystem::path& file, std::string_view contents);

} // namespace graft
