#include "codegen/link/cuda_source.h"

#include "codegen/link/names.h"
#include "codegen/link/states.h"
#include "runtime/cuda/texts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace graft {
namespace {

/// Enough for a caller that rotates its buffers, as in double or triple buffering.
constexpr int64_t cachedGraphsPerEntry = 4;

constexpr std::string_view sourceTemplate =
    R"(// {name}: a neural network compiled by Graft for CUDA, {architecture} or later, in {precision}.
// {name}.h describes its calls. Run nvcc in the folder that holds {name}.weights, or add -I FOLDER.

#include <cuda_runtime.h>
#include <new>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

{prelude}
namespace {{

{functions}
}} // namespace

// The weights, and then the states that do not start as zeros. The symbol stays within this file.
#ifndef __CUDA_ARCH__
__asm__(".pushsection .rodata\n"
        ".balign 64\n"
        "graftWeights:\n"
        ".incbin \"{name}.weights\"{extent}\n"
        ".popsection");
#endif
extern "C" __attribute__((visibility("hidden"))) const unsigned char graftWeights[];

namespace {{
namespace host {{

constexpr const char* architecture = "{architecture}";
constexpr uint32_t manifestChecksum = {checksum}u; // As in {name}.json.
constexpr size_t weightBytes = {weightBytes}, stateBytes = {stateBytes}, arenaBytes = {arenaBytes};
constexpr size_t spareBytes = {spareBytes}, workspaceBytes = {workspaceBytes};
constexpr int entryCount = {entryCount}, maxArguments = {maxArguments}, cachedGraphsPerEntry = {cachedGraphs};
{runtime}
// The model. Each launch gives a kernel, its blocks, their threads, and its operands.
{launches}
const Entry entries[entryCount] = {{
{entries}}};

const void* const kernels[] = {{
{kernels}    nullptr}};

// Each state's name, offset and size, and what it takes of {name}.weights.
const GraftState stateRows[] = {{
{stateRows}    {{}}}};
const GraftStateTable allStates = {{stateRows, {stateCount}, {namedStateBytes}, {stateLayout:#x}u}};
const GraftStateTable* const stateTable = &allStates;
{batches}
}} // namespace host
}} // namespace
{exports}{entryCalls})";

constexpr std::string_view entryCallsTemplate = R"(
GRAFT_EXPORT int {name}_{entry}({name}_context* context{parameters}) {{
  const void* const arguments[] = {{{arguments}}};
  return {onHost}(context, {selector}, const_cast<void* const*>(arguments));
}}

GRAFT_EXPORT int {name}_{entry}_device({name}_context* context{parameters}, void* stream) {{
  const void* const arguments[] = {{{arguments}}};
  return {onDevice}(context, {selector}, const_cast<void* const*>(arguments), stream);
}}
)";

/// At least 1, as C++ has no empty arrays.
size_t maxArguments(const LibraryImage& image) {
  size_t most = 1;
  for (const LibraryImage::Entry& entry : image.entries)
    most = std::max(most, entry.inputs.size() + entry.outputs.size());
  return most;
}

/// Files of the runtime, without the lines that only a header needs.
std::string joined(std::initializer_list<std::string_view> files) {
  std::string text;
  for (std::string_view file : files)
    text += fmt::format("\n{}", file);
  for (std::string_view lines :
       {"#pragma once\n\n", "#include <stddef.h>\n#include <stdint.h>\n\n"})
    text = replaceAll(text, lines, "");
  return text;
}

std::string printExports(const LibraryImage& image) {
  std::string text = joined({cudaExportsText});
  if (!image.states.empty())
    text += joined({cudaStateAccessText, stateCallsText});
  if (image.batches)
    text += joined({cudaBatchCallsText});
  return replaceAll(text, "NAME", image.name);
}

std::string printStateRows(const StoredStates& states) {
  std::string text;
  for (const auto& [name, offset, bytes, storedBytes] : states.rows)
    text +=
        fmt::format("    {{{}, {}, {}, {}}},\n", stringLiteral(name), offset, bytes, storedBytes);
  return text;
}

std::string printBatches(const BatchSizes& batches) {
  std::vector<std::string> rows;
  for (const int64_t entry : batches.largestFirst())
    rows.push_back(fmt::format("{{{}, {}}}", batches.sizes[entry], entry));
  return fmt::format("{}\nconst GraftBatchSize batchSizes[] = {{{}}};\n"
                     "const size_t sampleBytes[] = {{{}}};\n"
                     "const GraftBatches batches = {{batchSizes, {}, sampleBytes}};\n",
                     joined({batchesText}), fmt::join(rows, ", "),
                     fmt::join(batches.sampleBytes, ", "), batches.sampleBytes.size());
}

std::string printOperand(const LibraryImage::Operand& operand) {
  constexpr auto parts = std::to_array<std::string_view>({"weights", "arena", "states"});
  const std::string base =
      operand.base < LibraryImage::FirstArgument
          ? std::string(parts.at(operand.base))
          : fmt::format("argument({})", operand.base - LibraryImage::FirstArgument);
  return operand.offset == 0 ? "memory." + base
                             : fmt::format("memory.{} + {}", base, operand.offset);
}

/// Breaks lines between the pieces, to stay within 100 columns where they allow it.
std::string wrapped(std::string line, const std::vector<std::string>& pieces,
                    std::string_view indent) {
  constexpr size_t columns = 98;
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data())
      line += line.size() + piece.size() + 2 > columns ? ",\n" : ", ";
    if (line.ends_with('\n'))
      text += std::exchange(line, indent);
    line += piece;
  }
  return text + line;
}

std::string printComment(const LibraryImage::Kernel& kernel) {
  std::string text = "  // " + commentText(kernel.summary);
  if (!kernel.fusions.empty())
    text += fmt::format(" ({})", commentText(fmt::to_string(fmt::join(kernel.fusions, ", "))));
  std::vector<std::string> sources(kernel.sources.size());
  std::ranges::transform(kernel.sources, sources.begin(), commentText);
  if (!sources.empty())
    text += "\n" + wrapped("  //   from ", sources, "  //        ");
  return text + "\n";
}

std::string printLaunches(const LibraryImage& image, const LibraryImage::Entry& entry) {
  std::string text = fmt::format("\nvoid launch_{}([[maybe_unused]] Launcher& launch, "
                                 "[[maybe_unused]] const Memory& memory) {{\n",
                                 entry.name);
  for (size_t index = 0; index < entry.steps.size(); ++index) {
    for (const LibraryImage::Kernel& kernel : entry.kernels)
      if (kernel.firstStep == index && kernel.stepCount > 0)
        text += printComment(kernel);
    const LibraryImage::Step& step = entry.steps[index];
    const LibraryImage::Function& function = image.functions.front()[step.function];
    std::vector<std::string> pieces = {"::" + function.symbol, std::to_string(step.tasks),
                                       std::to_string(function.threads)};
    std::ranges::transform(step.operands, std::back_inserter(pieces), printOperand);
    text += wrapped("  launch(", pieces, "         ") + ");\n";
  }
  return text + "}\n";
}

std::string printEntryRow(const LibraryImage::Entry& entry) {
  Ints bytes;
  for (const auto* tensors : {&entry.inputs, &entry.outputs})
    for (const LibraryImage::Tensor& tensor : *tensors)
      bytes.push_back(Type{tensor.dtype, tensor.shape}.bytes());
  return fmt::format("    {{launch_{}, {}, {}, {{{}}}, {}}},\n", entry.name, entry.inputs.size(),
                     bytes.size(), fmt::join(bytes, ", "), entry.indexFault);
}

/// Without an `index`, the calls that take a count. Parameters are numbered, since the model's
/// names could be macros in CUDA's headers.
std::string printEntryCalls(const LibraryImage& image, std::optional<size_t> index) {
  const LibraryImage::Entry& entry = image.entries[index.value_or(0)];
  std::string parameters = index ? "" : ", size_t count";
  std::vector<std::string> arguments;
  const auto add = [&](const std::vector<LibraryImage::Tensor>& tensors, std::string_view role,
                       std::string_view qualifier) {
    for (size_t number = 0; number < tensors.size(); ++number) {
      arguments.push_back(fmt::format("{}{}", role, number));
      parameters +=
          fmt::format(", {}{}* {}", qualifier, cType(tensors[number].dtype), arguments.back());
    }
  };
  add(entry.inputs, "input", "const ");
  add(entry.outputs, "output", "");
  if (arguments.empty())
    arguments.emplace_back("nullptr");
  return fmt::format(
      entryCallsTemplate, fmt::arg("name", image.name),
      fmt::arg("entry", index ? std::string_view(entry.name) : BatchSizes::call),
      fmt::arg("selector", index ? std::to_string(*index) : "count"),
      fmt::arg("onHost", index ? "host::callOnHost" : image.name + "_call_batch"),
      fmt::arg("onDevice", index ? "host::callOnDevice" : image.name + "_call_batch_device"),
      fmt::arg("parameters", parameters),
      fmt::arg("arguments", fmt::to_string(fmt::join(arguments, ", "))));
}

} // namespace

std::string cudaArchitectureOf(const LibraryImage& image) {
  return fmt::format("sm_{}", image.target.gpu.capability);
}

int64_t cudaWorkspaceBytes(const LibraryImage& image) {
  // Each graph has a handle and its arguments' addresses. The runtime asserts that this is enough.
  constexpr int64_t fixedBytes = 256, pointerBytes = 8;
  const int64_t graphs = std::ssize(image.entries) * (1 + cachedGraphsPerEntry);
  return fixedBytes + graphs * pointerBytes * (2 + static_cast<int64_t>(maxArguments(image)));
}

std::string printCudaSource(const LibraryImage& image, uint32_t manifestChecksum) {
  std::string functions, kernels, launches, entries, entryCalls;
  for (const LibraryImage::Function& function : image.functions.front()) {
    functions += (functions.empty() ? "" : "\n") + function.object;
    kernels += fmt::format("    reinterpret_cast<const void*>(::{}),\n", function.symbol);
  }
  for (size_t index = 0; index < image.entries.size(); ++index) {
    launches += printLaunches(image, image.entries[index]);
    entries += printEntryRow(image.entries[index]);
    entryCalls += printEntryCalls(image, index);
  }
  if (image.batches)
    entryCalls += printEntryCalls(image, std::nullopt);
  const StoredStates states(image);
  const std::string runtime = joined({statusText, cudaStatusText, stateTableText, cudaLauncherText,
                                      cudaContextText, cudaCallsText});
  // Given the extent, the assembler refuses a file that was cut short.
  const size_t fileBytes = image.weights.size() + states.initialValues.size();
  using fmt::arg;
  return fmt::format(
      sourceTemplate, arg("name", image.name), arg("architecture", cudaArchitectureOf(image)),
      arg("precision", toString(image.precision)), arg("prelude", image.prelude),
      arg("functions", functions),
      arg("extent", fileBytes ? fmt::format(", 0, {}", fileBytes) : ""),
      arg("checksum", manifestChecksum), arg("weightBytes", image.weights.size()),
      arg("stateBytes", image.initialStates.size()), arg("arenaBytes", image.arenaBytes),
      arg("spareBytes", LibraryImage::alignment), arg("workspaceBytes", cudaWorkspaceBytes(image)),
      arg("entryCount", image.entries.size()), arg("maxArguments", maxArguments(image)),
      arg("cachedGraphs", cachedGraphsPerEntry), arg("runtime", runtime),
      arg("stateRows", printStateRows(states)), arg("stateCount", states.rows.size()),
      arg("namedStateBytes", states.bytes), arg("stateLayout", states.layout),
      arg("launches", launches), arg("entries", entries), arg("kernels", kernels),
      arg("batches", image.batches ? printBatches(*image.batches) : ""),
      arg("exports", printExports(image)), arg("entryCalls", entryCalls));
}

std::string cudaWeights(const LibraryImage& image) {
  const StoredStates states(image);
  std::string bytes;
  for (const auto* part : {&image.weights, &states.initialValues})
    bytes.append(reinterpret_cast<const char*>(part->data()), part->size());
  return bytes;
}

} // namespace graft
