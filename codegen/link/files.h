#pragma once

#include <filesystem>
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

/// Refuses unless a file of this size could be written at `path`, where there must be none yet.
void requireRoom(const std::filesystem::path& path, uintmax_t bytes);

struct NamedBytes {
  std::string name;
  std::string_view bytes;
};

/// Puts all of the files into `folder`, which is created if need be, or leaves things as they were.
/// Files are replaced by renaming, so whoever has an old one open or mapped keeps it.
void replaceFiles(const std::filesystem::path& folder, const std::vector<NamedBytes>& files);

} // namespace graft
