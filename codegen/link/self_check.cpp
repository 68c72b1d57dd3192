#include "codegen/link/self_check.h"

#include "codegen/link/fewer_samples.h"
#include "codegen/link/names.h"
#include "compiler/trial.h"
#include "runtime/cuda/texts.h"

#include <fmt/format.h>

namespace graft {
namespace {

/// As runtime/cuda/check.cu spells it.
std::string_view encodingOf(DType dtype) {
  if (dtype == DType::BF16)
    return "BrainFloat";
  return isFloat(dtype) ? "Float" : isSignedInteger(dtype) ? "Signed" : "Unsigned";
}

} // namespace

SelfCheck makeSelfCheck(const LibraryImage& image, Module reference) {
  // The interpreter's time and the file's size then do not grow with the batch.
  for (Entry& entry : reference.entries)
    if (std::optional<Graph> fewer = withFewerSamples(entry.graph))
      entry.graph = std::move(*fewer);
  const Calls calls = randomCalls(reference, 0);
  const Results expected = interpretCalls(reference, calls);

  SelfCheck check;
  std::string table;
  const auto add = [&](const std::vector<LibraryImage::Tensor>& tensors, const Arrays& arrays,
                       std::string_view role) {
    std::string rows;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const auto& [name, dtype, shape] = tensors[i];
      const std::span<const std::byte> bytes = arrays[i].bytes();
      rows += fmt::format("\n        {{\"{}\", {}, {}, {}, {}, {}, {}}},",
                          parameterName(name, role), encodingOf(dtype), byteWidth(dtype),
                          Type{dtype, shape}.bytes(), check.data.size(), bytes.size(),
                          std::max(defaultTolerance(image.precision), defaultTolerance(dtype)));
      check.data.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    return rows;
  };
  for (size_t call = 0; call < calls.size(); ++call) {
    const LibraryImage::Entry& entry = image.entries[calls[call].entry];
    const std::string inputs = add(entry.inputs, calls[call].inputs, "input");
    table += fmt::format("    {{\"{}\", {}, {{{}\n      }}, {{{}\n      }}}},\n", entry.name,
                         calls[call].entry, inputs, add(entry.outputs, expected[call], "output"));
  }
  check.source = fmt::format("{}\nstd::vector<Call> modelCalls() {{\n  return {{\n{}  }};\n}}\n",
                             replaceAll(cudaCheckText, "NAME", image.name), table);
  return check;
}

} // namespace graft
