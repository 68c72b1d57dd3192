#include "runtime/files.h"

#include "runtime/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace graft {
namespace {

namespace fs = std::filesystem;

bool tryWrite(const fs::path& path, std::string_view bytes) {
  std::ofstream stream(path, std::ios::binary);
  stream << bytes;
  stream.close();
  return stream.good();
}

/// Those of `folder` and its parents that do not exist, innermost first.
std::vector<fs::path> missingFolders(fs::path folder) {
  std::vector<fs::path> missing;
  std::error_code ignored;
  for (; folder.has_relative_path() && !fs::exists(fs::symlink_status(folder, ignored));
       folder = folder.parent_path())
    missing.push_back(folder);
  return missing;
}

/// Moves `fresh` to `target`, keeping what was there as `backup`.
std::error_code swapIn(const fs::path& fresh, const fs::path& target, const fs::path& backup) {
  std::error_code error;
  fs::file_status old = fs::symlink_status(target, error);
  if (fs::is_directory(old))
    return std::make_error_code(std::errc::is_a_directory);
  if (fs::exists(old)) {
    // A link leaves no moment without the file, but not every file system has them.
    fs::create_hard_link(target, backup, error);
    if (error)
      fs::rename(target, backup, error);
    if (error)
      return error;
  }
  fs::rename(fresh, target, error);
  return error;
}

std::error_code moveAway(const fs::path& target, const fs::path& backup) {
  std::error_code error;
  const fs::file_status old = fs::symlink_status(target, error);
  if (!fs::exists(old) || fs::is_directory(old))
    return {};
  fs::rename(target, backup, error);
  return error;
}

void replaceInExistingFolder(const fs::path& folder, const std::vector<NamedBytes>& files,
                             const std::vector<std::string>& obsolete) {
  TemporaryFolder staging(folder);
  auto backupOf = [&](const std::string& name) { return staging.path() / (name + ".old"); };
  std::vector<std::string> names = obsolete;
  for (const NamedBytes& file : files) {
    if (!tryWrite(staging.path() / file.name, file.bytes))
      fail("cannot write {}: {}", (folder / file.name).string(), std::strerror(errno));
    names.push_back(file.name);
  }

  for (size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    std::error_code error = index < obsolete.size()
                                ? moveAway(folder / name, backupOf(name))
                                : swapIn(staging.path() / name, folder / name, backupOf(name));
    if (!error)
      continue;
    for (size_t undone = 0; undone <= index; ++undone) {
      std::error_code noBackup;
      fs::rename(backupOf(names[undone]), folder / names[undone], noBackup);
      if (noBackup && undone >= obsolete.size() && undone < index)
        fs::remove(folder / names[undone], noBackup);
    }
    fail("cannot write {}: {}", (folder / name).string(), error.message());
  }
}

} // namespace

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = parent / ".graft-XXXXXX";
  if (!mkdtemp(pattern.data()))
    fail("cannot write in the folder {}: {}", parent.string(), std::strerror(errno));
  folder = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

fs::path TemporaryFolder::systemFolder() {
  std::error_code error;
  fs::path path = fs::temp_directory_path(error);
  if (error)
    fail("cannot use the folder for temporary files: {}; check TMPDIR", error.message());
  return fs::absolute(path);
}

std::string readBytes(const fs::path& path) {
  std::error_code error;
  uintmax_t size = fs::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  if (error || !std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    fail("cannot read {}: {}", path.string(), error ? error.message() : std::strerror(errno));
  return bytes;
}

void writeBytes(const fs::path& path, std::string_view bytes) {
  if (!tryWrite(path, bytes))
    fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

MappedFile::MappedFile(const fs::path& file) {
  std::error_code missing;
  const size_t size = fs::file_size(file, missing);
  const int descriptor = missing ? -1 : open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    fail("cannot read {}: {}", file.string(), missing ? missing.message() : std::strerror(errno));
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (start == MAP_FAILED)
    fail("cannot read {}: {}", file.string(), std::strerror(error));
  mapping.reset(start, [size](void* address) { munmap(address, size); });
  bytes = {static_cast<const char*>(start), size};
}

InputFile::InputFile(const std::filesystem::path& file) {
  std::error_code error;
  size_ = std::filesystem::file_size(file, error);
  if (!error) {
    stream_.open(file, std::ios::binary);
    if (!stream_)
      error = {errno, std::generic_category()};
  }
  if (error)
    fail("cannot be read: {}", error.message());
}

std::vector<std::byte> InputFile::read(uint64_t offset, uint64_t count) {
  if (offset > size_ || count > size_ - offset)
    fail("is cut short: it has {} bytes, but {} are needed from offset {}", size_, count, offset);
  std::vector<std::byte> bytes(count);
  stream_.seekg(static_cast<std::streamoff>(offset));
  if (!stream_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    fail("cannot be read: {}", std::strerror(errno));
  return bytes;
}

void requireRoom(const fs::path& path, uintmax_t bytes) {
  int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  int error = file < 0 ? errno : posix_fallocate(file, 0, static_cast<off_t>(bytes));
  if (file >= 0) {
    close(file);
    unlink(path.c_str());
  }
  if (error)
    fail("cannot write {}: {}", path.string(), std::strerror(error));
}

void replaceFiles(const fs::path& folder, const std::vector<NamedBytes>& files,
                  const std::vector<std::string>& obsolete) {
  std::vector<fs::path> missing = missingFolders(folder);
  std::error_code error;
  try {
    if (fs::create_directories(folder, error); error)
      fail("cannot create the folder {}: {}", folder.string(), error.message());
    replaceInExistingFolder(folder, files, obsolete);
  } catch (...) {
    for (const fs::path& created : missing)
      rmdir(created.c_str());
    throw;
  }
}

void replaceFile(const fs::path& file, std::string_view bytes) {
  replaceFiles(file.has_parent_path() ? file.parent_path() : ".", {{file.filename(), bytes}});
}

} // namespace graft
