#include "frontend/onnx/model_file.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/foreign_files.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;

uint64_t parseByteCount(const std::string& text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    fail("has '{}' for an offset or length", text);
  return count;
}

bool isWithin(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

/// Hugging Face's cache keeps a model's files in CACHE/models--NAME/snapshots/REVISION, as links
/// into CACHE/models--NAME/blobs. Those may be links in turn, into a marked CACHE/blobs.
bool isBlobOfHubCache(const fs::path& file, fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const fs::path repository = folder.parent_path();
    if (folder.filename() != "snapshots" || !repository.filename().string().contains("--"))
      continue;
    const fs::path shared = repository.parent_path() / "blobs";
    std::error_code ignored;
    if (file.parent_path() == repository / "blobs" ||
        (isWithin(file, shared) && fs::exists(shared / ".huggingface-shared-blobs", ignored)))
      return true;
  }
  return false;
}

/// Links are followed first, so that a model cannot name another file in any way.
fs::path findFile(const fs::path& folder, const std::string& location) {
  if (location.empty() || location.contains('\0'))
    fail("has no proper name");
  const fs::path named = folder / location;
  std::error_code error;
  const fs::path file = fs::weakly_canonical(named, error);
  if (error)
    fail("cannot be read: {}", error.message());
  if (!isWithin(file, folder) &&
      !(isWithin(named.lexically_normal(), folder) && isBlobOfHubCache(file, folder)))
    fail("is outside the model's folder; put the file itself beside the model");
  return file;
}

} // namespace

std::vector<std::byte> readExternalWeights(const ::onnx::TensorProto& tensor, const Type& type,
                                           const fs::path& folder) {
  std::map<std::string, std::string> keys;
  for (const auto& entry : tensor.external_data())
    keys[entry.key()] = entry.value();
  try {
    const auto bytes = static_cast<uint64_t>(type.bytes());
    if (keys.contains("length") && parseByteCount(keys["length"]) != bytes)
      fail("is to give {} bytes, but {} needs {}", keys["length"], toString(type), bytes);
    InputFile file(findFile(folder, keys["location"]));
    // A small tensor would otherwise be read from its text.
    if (isGitLfsPointer(readStart(file)))
      fail("is a Git LFS pointer; fetch the file itself with 'git lfs pull'");
    return file.read(keys.contains("offset") ? parseByteCount(keys["offset"]) : 0, bytes);
  } catch (const Error& error) {
    fail("its external file '{}' {}", keys["location"].c_str(), error.what());
  }
}

} // namespace graft::onnx
