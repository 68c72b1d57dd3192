#include "frontend/files.h"

#include "compiler/error.h"

#include <unistd.h>

namespace graft {
namespace {

std::error_code lastError() { return {errno, std::generic_category()}; }

} // namespace

InputFile::InputFile(const std::filesystem::path& file) {
  std::error_code error;
  size_ = std::filesystem::file_size(file, error);
  if (!error) {
    stream_.open(file, std::ios::binary);
    if (!stream_)
      error = lastError();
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
    fail("cannot be read: {}", lastError().message());
  return bytes;
}

void replaceFile(const std::filesystem::path& file, std::string_view contents) {
  const std::filesystem::path partial = fmt::format("{}.{}.partial", file.string(), getpid());
  std::ofstream stream(partial, std::ios::binary);
  stream << contents;
  stream.close();
  std::error_code error;
  if (stream)
    std::filesystem::rename(partial, file, error);
  else
    error = lastError();
  if (error) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    fail("cannot be written: {}", error.message());
  }
}

} // namespace graft
