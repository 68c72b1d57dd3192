#include "tools/graft/npy.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/foreign_files.h"
#include "tools/graft/io.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace graft {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view magic = "\x93NUMPY";
using Code = std::pair<std::string_view, DType>;
constexpr std::array codes = {
    Code{"f2", DType::F16}, Code{"f4", DType::F32}, Code{"f8", DType::F64},
    Code{"i1", DType::I8},  Code{"i2", DType::I16}, Code{"i4", DType::I32},
    Code{"i8", DType::I64}, Code{"u1", DType::U8},  Code{"u2", DType::U16},
    Code{"u4", DType::U32}, Code{"u8", DType::U64}, Code{"b1", DType::Bool}};

std::string_view take(std::string_view& rest, size_t count, std::string_view part) {
  if (rest.size() < count)
    fail("it is cut short: {} bytes of {} are needed, but {} are left", count, part, rest.size());
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::string_view takeHeader(std::string_view& rest) {
  if (!rest.starts_with(magic))
    fail("it {}", describeWrongFile(rest, WantedFile::Npy));
  const int version = static_cast<uint8_t>(take(rest, magic.size() + 2, "header")[magic.size()]);
  if (version < 1 || version > 3)
    fail("it has version {} of the .npy format, and Graft reads 1 to 3", version);
  size_t length = 0, shift = 0;
  for (const char byte : take(rest, version == 1 ? 2 : 4, "header"))
    length |= size_t{static_cast<uint8_t>(byte)} << std::exchange(shift, shift + 8);
  return take(rest, length, "header");
}

/// The header is a Python dictionary. This is the text from a key's value up to `end`.
std::string_view field(std::string_view header, std::string_view key, char end) {
  const size_t colon = header.find(':', header.find(key));
  const size_t first = header.find_first_not_of(": ", colon);
  const size_t last = first == std::string_view::npos ? first : header.find(end, first + 1);
  if (last == std::string_view::npos)
    fail("its header is damaged: there is no '{}'", key);
  return header.substr(first, last - first);
}

Shape parseShape(std::string_view text) {
  Shape shape;
  for (size_t next = 0; (next = text.find_first_not_of("(, L", next)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + next, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc())
      fail("its header is damaged: the shape is not a list of sizes");
    next = end - text.data();
  }
  return shape;
}

Array parseNpy(std::string_view rest) {
  const std::string_view header = takeHeader(rest);
  const std::string_view description = field(header, "descr", '\'').substr(1);
  const auto* code =
      std::ranges::find(codes, description.substr(description.empty() ? 0 : 1), &Code::first);
  if (code == codes.end())
    fail("its elements ('{}') are not reals, integers or booleans; convert them with astype",
         description);
  const Type type{code->second, parseShape(field(header, "shape", ')'))};

  const auto data = std::as_bytes(std::span(take(rest, type.bytes(), "data")));
  std::vector<std::byte> bytes(data.begin(), data.end());
  if (description.starts_with('>'))
    for (auto element = bytes.begin(); element != bytes.end(); element += byteWidth(type.dtype))
      std::reverse(element, element + byteWidth(type.dtype));
  Array array(type.dtype, type.shape, std::move(bytes));
  if (!field(header, "fortran_order", 'e').starts_with('T'))
    return array;
  const Ints reversed = rowMajorStrides({type.shape.rbegin(), type.shape.rend()});
  return array.strided(type.shape, {reversed.rbegin(), reversed.rend()});
}

} // namespace

Array readNpy(const std::filesystem::path& file) {
  const std::string bytes = readStream(file);
  try {
    return parseNpy(bytes);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

void writeNpy(const std::filesystem::path& file, const Array& array) {
  const auto* code = std::ranges::find(codes, array.dtype(), &Code::second);
  if (code == codes.end()) {
    writeNpy(file, Array::fromReals(DType::F32, array.shape(), array.reals()));
    return;
  }
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code->first,
                  fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  constexpr int64_t preamble = magic.size() + 4, alignment = 64;
  header.resize(roundUp(preamble + std::ssize(header) + 1, alignment) - preamble, ' ');
  header.back() = '\n';
  const std::string_view data(reinterpret_cast<const char*>(array.bytes().data()),
                              array.bytes().size());
  writeBytes(file, fmt::format("{}{}{}{}{}{}", magic, "\1\0"sv, static_cast<char>(header.size()),
                               static_cast<char>(header.size() >> 8), header, data));
}

} // namespace graft
