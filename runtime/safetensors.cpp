#include "runtime/safetensors.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/foreign_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cerrno>
#include <cstring>

// A file is the length of its JSON header, the header, and then the elements.

namespace graft {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);
constexpr uint64_t lengthBytes = sizeof(uint64_t);
constexpr const char* metadataKey = "__metadata__";

/// The format spells each type as Graft does, in capitals.
std::string withCase(std::string text, int (*change)(int)) {
  std::ranges::transform(text, text.begin(), [&](unsigned char letter) { return change(letter); });
  return text;
}

Safetensors::Tensor parseTensor(const Json& entry, std::span<const std::byte> data) {
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (begin > end || end > data.size())
    fail("bytes {} to {} lie outside the file, which may be cut short", begin, end);
  return {withCase(entry.at("dtype").get<std::string>(), std::tolower),
          entry.at("shape").get<std::vector<int64_t>>(), data.subspan(begin, end - begin)};
}

std::string headerOf(const Safetensors& contents) {
  Json header = {{metadataKey, contents.metadata}};
  uint64_t offset = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    header[name] = {{"dtype", withCase(tensor.dtype, std::toupper)},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = header.dump();
  // Readers that map the file want the elements aligned.
  text.append(-text.size() % lengthBytes, ' ');
  return text;
}

} // namespace

Safetensors readSafetensors(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size() <= lengthBytes || file.read(lengthBytes, 1)[0] != std::byte{'{'})
    fail("{}", describeWrongFile(readStart(file), WantedFile::Safetensors));
  uint64_t length = 0;
  std::memcpy(&length, file.read(0, lengthBytes).data(), lengthBytes);
  const Json header = Json::parse(file.read(lengthBytes, length), nullptr, false);
  if (!header.is_object())
    fail("is not a safetensors file: its header is not JSON");

  Safetensors contents;
  const uint64_t dataStart = lengthBytes + length;
  contents.storage =
      std::make_shared<std::vector<std::byte>>(file.read(dataStart, file.size() - dataStart));
  for (const auto& [name, entry] : header.items()) {
    try {
      if (name != metadataKey)
        contents.tensors[name] = parseTensor(entry, *contents.storage);
      else if (!entry.is_null())
        entry.get_to(contents.metadata);
    } catch (const Error& error) {
      fail("tensor '{}': {}", name, error.what());
    } catch (const Json::exception&) {
      if (name == metadataKey)
        fail("its metadata holds something other than text");
      fail("tensor '{}': its dtype, shape or data_offsets is missing or malformed", name);
    }
  }
  return contents;
}

void writeSafetensors(const std::filesystem::path& path, const Safetensors& contents) {
  const std::string header = headerOf(contents);
  const uint64_t length = header.size();
  std::ofstream stream(path, std::ios::binary);
  stream.write(reinterpret_cast<const char*>(&length), lengthBytes) << header;
  for (const auto& [name, tensor] : contents.tensors)
    stream.write(reinterpret_cast<const char*>(tensor.bytes.data()), std::ssize(tensor.bytes));
  stream.close();
  if (!stream)
    fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

} // namespace graft
