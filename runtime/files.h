#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

/// A new folder inside `parent`, removed with its contents when this is destroyed.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const std::filesystem::path& parent = systemFolder());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return folder; }

private:
  static std::filesystem::path systemFolder();

  std::filesystem::path folder;
};

std::string readBytes(const std::filesystem::path& path);
void writeBytes(const std::filesystem::path& path, std::string_view bytes);

/// A regular file's bytes, without a copy of them. They outlast its name.
struct MappedFile {
  explicit MappedFile(const std::filesystem::path& file);

  std::shared_ptr<void> mapping;
  std::string_view bytes;
};

/// Reads parts of a file. A refusal gives the cause alone; callers add the file's name.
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

/// Refuses unless a file of this size could be written at `path`, where there must be none yet.
void requireRoom(const std::filesystem::path& path, uintmax_t bytes);

struct NamedBytes {
  std::string name;
  std::string_view bytes;
};

/// Puts all of the files into `folder`, which is created if need be, or leaves things as they were.
/// Files are replaced by renaming, so whoever has an old one open or mapped keeps it.
/// Any that are named in `obsolete` go at the same time.
void replaceFiles(const std::filesystem::path& folder, const std::vector<NamedBytes>& files,
                  const std::vector<std::string>& obsolete = {});
/// The same for one file.
void replaceFile(const std::filesystem::path& file, std::string_view bytes);

} // namespace graft
