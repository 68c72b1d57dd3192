#include "runtime/foreign_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace graft {
namespace {

using namespace std::string_view_literals;

struct Kind {
  size_t offset;
  std::string_view signature, name;
  std::string_view toOnnx; ///< The way to an ONNX file, where it has its own.
  std::string_view remedy; ///< For one that stands in for a file of any kind.
};

constexpr std::string_view lfsSignature = "version https://git-lfs";
constexpr std::string_view fromPyTorch = "from PyTorch, use torch.onnx.export";
constexpr std::string_view fromTensorFlow = "convert it with tf2onnx";
constexpr std::string_view download = "download the file itself, not the page about it";

constexpr auto kinds = std::to_array<Kind>({
    {0, lfsSignature, "a Git LFS pointer", {}, "fetch the file itself with 'git lfs pull'"},
    {0, "<!DOCTYPE", "a web page", {}, download},
    {0, "<!doctype", "a web page", {}, download},
    {0, "<html", "a web page", {}, download},
    {0, "\x1f\x8b", "a gzip archive", {}, "unpack it"},
    {0, "PK\3\4", "a zip archive, as PyTorch's .pt, Keras's .keras and NumPy's .npz are",
     "from PyTorch use torch.onnx.export, and from Keras tf2onnx"},
    {0, "\x80\2\x8a\x0a", "an old PyTorch checkpoint", fromPyTorch},
    {4, "\0\0\0\0{"sv, "a safetensors file, which holds only weights",
     "export the model with torch.onnx.export, or give this file to a built-in's --weights"},
    {4, "TFL3", "a TensorFlow Lite model", fromTensorFlow},
    {0, "\x89HDF", "an HDF5 file, as Keras writes", fromTensorFlow},
    {0, "\x08\x01\x12", "a TensorFlow SavedModel", fromTensorFlow},
    {4, "ORTM", "a model in ONNX Runtime's own format", "give the .onnx file that it came from"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG picture"},
    {0, "\xff\xd8\xff", "a JPEG picture"},
});

const Kind* findKind(std::string_view start) {
  const std::string_view text =
      start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const auto* found = std::ranges::find_if(kinds, [&](const Kind& kind) {
    const std::string_view bytes = kind.signature.starts_with('<') ? text : start;
    return bytes.substr(std::min(kind.offset, bytes.size())).starts_with(kind.signature);
  });
  return found == kinds.end() ? nullptr : found;
}

struct Wording {
  std::string_view denial, remedy;
};

// In the order of WantedFile.
constexpr auto wordings = std::to_array<Wording>({
    {"is not an ONNX model", fromPyTorch},
    {"is neither text IR nor an ONNX file", fromPyTorch},
    {"is not a safetensors file", "write one with safetensors.torch.save_file"},
    {"is not a .npy file", "write one array with numpy.save"},
});

} // namespace

std::string readStart(InputFile& file) {
  const std::vector<std::byte> bytes = file.read(0, std::min<uint64_t>(file.size(), 64));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool isKnownKindOfFile(std::string_view start) { return findKind(start) != nullptr; }

bool isGitLfsPointer(std::string_view start) { return start.starts_with(lfsSignature); }

std::string describeWrongFile(std::string_view start, WantedFile wanted) {
  auto [denial, remedy] = wordings[static_cast<size_t>(wanted)];
  const Kind* kind = findKind(start);
  if (kind == nullptr)
    return fmt::format("{}; {}", denial, remedy);
  if (!kind->remedy.empty())
    remedy = kind->remedy;
  else if (!kind->toOnnx.empty() && wanted <= WantedFile::Model)
    remedy = kind->toOnnx;
  return fmt::format("{}, but {}; {}", denial, kind->name, remedy);
}

} // namespace graft
