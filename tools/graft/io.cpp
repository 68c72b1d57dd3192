#include "tools/graft/io.h"

#include "runtime/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

namespace graft {
namespace {

bool notesAreSilent = false;

} // namespace

void report(const char* kind, std::string_view message) noexcept {
  // A name from a model must not reach the terminal as a command.
  const auto isControl = [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n'; };
  std::string text(message);
  std::ranges::replace_if(text, isControl, '?');
  std::fprintf(stderr, "graft: %s: %s\n", kind, text.c_str());
}

void note(const std::string& message) {
  // A model is read once for each batch size.
  static std::set<std::string> said;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!notesAreSilent && said.insert(message).second)
    report("note", message);
}

void silenceNotes() { notesAreSilent = true; }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail("cannot write to standard output: {}", std::strerror(errno));
}

std::string readStream(const std::filesystem::path& file) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "rb"), std::fclose);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (stream && std::feof(stream.get()) == 0 && std::ferror(stream.get()) == 0)
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0)
    fail("cannot read {}: {}", file.string(), std::strerror(errno));
  return bytes;
}

} // namespace graft
