#include "codegen/link/header.h"

#include "codegen/link/header_sections.h"
#include "codegen/link/names.h"
#include "codegen/link/picture_header.h"
#include "runtime/cuda/status.h"
#include "runtime/embedded/status.h"
#include "runtime/embedded/workspace.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <set>

namespace graft {
namespace {

/// The parts of the header that depend on the kind of library. `NAME` stands for its name.
struct Wording {
  std::string_view linking, context, creating, running, profiling, ownCalls;
};

constexpr Wording cpuWording = {
    .linking = "-lm -lpthread",
    .context = "A workspace and its threads.",
    .creating =
        "`threads` includes the caller; 0 means one for each processor that the caller may use.",
    .running = "Running never allocates.",
    .profiling = "The same, also writing the time that each of the entry's steps took."};

constexpr Wording cudaWording = {
    .linking = "the CUDA runtime (as nvcc does)",
    .context = "The model on one GPU.",
    .creating = "Uploads the weights to the current device, and ignores `threads`. On the host,",
    .running = R"(A call on host pointers returns when its outputs are written. A _device call
   takes device pointers and a cudaStream_t of the context's device, and returns once the work is
   queued. A context's calls run in the order that they were made, whatever their streams, but
   whoever captures a call into a graph must order that graph's launches. A status above
   NAME_ERROR_CUDA is that plus a cudaError_t.)",
    .profiling = "The same, but launching the entry's steps one by one, and writing the time that "
                 "each took.",
    .ownCalls = R"(
/* NAME_call on device pointers. */
int NAME_call_device(NAME_context *context, int entry, void *const *arguments, void *stream);

/* A _device call returns too early to give NAME_ERROR_INDEX. This waits for the latest call, and
   gives that status if it met an index out of range. */
int NAME_index_status(NAME_context *context);

/* The checksum in the NAME.json that belongs with this library. */
uint32_t NAME_checksum(void);

/* The cudaStream_t that calls on host pointers use. They wait for whatever is queued on it. */
void *NAME_stream(const NAME_context *context);
)"};

constexpr std::string_view headerTemplate =
    R"(/* {name}: a neural network compiled by Graft for {target}.
   Link lib{name}.so, or lib{name}.a with {linking}. */
#ifndef {guard}
#define {guard}

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Calls that can fail return one of these. */
{statuses}
{maxThreads}
/* {contextText} Contexts are independent; each runs one call at a time. */
typedef struct {context} {context};

/* The memory that a context needs, or 0 if the number of threads is refused. */
size_t {name}_workspace_bytes(int threads);

/* {creating}
   `workspace` is NULL, to have one allocated, or {name}_workspace_bytes(threads) bytes of any
   alignment and content, which the context owns until it is destroyed. */
int {name}_create({context} **context, int threads, void *workspace);

/* Frees what the context holds. The context must not be running; NULL is ignored. */
void {name}_destroy({context} *context);
{model}
/* Tensors are dense and row-major, and outputs must not overlap other tensors.
   {running} */
{entries}
/* Any entry, by its index. `arguments` are its inputs and then its outputs. */
int {name}_call({context} *context, int entry, void *const *arguments);

/* {profiling} */
int {name}_profile({context} *context, int entry, void *const *arguments, uint64_t *nanoseconds);
{ownCalls}{states}
/* The threads that a context runs on, and the instruction set chosen for it. */
int {name}_threads(const {context} *context);
const char *{name}_variant(const {context} *context);

/* Never NULL. */
const char *{name}_error_string(int status);

#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view batchComment =
    R"(Any number of samples, one after another, by the largest of the entries above that fit. Its
   macros give sizes for one sample. If a part fails, the later ones are not run.)";

class HeaderPrinter {
public:
  explicit HeaderPrinter(const LibraryImage& image)
      : image(image), isCuda(image.target.architecture == Architecture::Cuda) {}

  std::string print() {
    std::string statuses;
#define GRAFT_DEFINE(name, code, text) statuses += define(#name, code, " /* " text " */");
    GRAFT_STATUSES(GRAFT_DEFINE)
    if (isCuda) {
      GRAFT_CUDA_STATUSES(GRAFT_DEFINE)
    }
#undef GRAFT_DEFINE
    const Wording& wording = isCuda ? cudaWording : cpuWording;
    const auto named = [&](std::string_view text) { return replaceAll(text, "NAME", image.name); };
    std::string entries;
    for (size_t index = 0; index < image.entries.size(); ++index)
      entries += printEntry(index);
    if (image.batches)
      entries += printBatchCalls(*image.batches);
    const DefineMacro defineText = [&](const std::string& suffix, std::string_view value) {
      return define(suffix, value);
    };
    const std::string model = printClassifierSection(image, defineText) +
                              printPictureSection(image, defineText) + printTrainingSection(image);
    return fmt::format(
        headerTemplate, fmt::arg("model", model),
        fmt::arg("states", printStatesSection(image, defineText)), fmt::arg("name", image.name),
        fmt::arg("target", commentText(image.target.name)), fmt::arg("guard", declare("GRAFT_H")),
        fmt::arg("context", declare("context")), fmt::arg("statuses", statuses),
        fmt::arg("maxThreads", define("MAX_THREADS", GraftMaxThreads)),
        fmt::arg("entries", entries), fmt::arg("linking", wording.linking),
        fmt::arg("contextText", wording.context), fmt::arg("creating", wording.creating),
        fmt::arg("running", named(wording.running)), fmt::arg("profiling", wording.profiling),
        fmt::arg("ownCalls", named(wording.ownCalls)));
  }

private:
  /// Only an entry's name can cause a clash.
  std::string declare(const std::string& suffix) {
    std::string identifier = fmt::format("{}_{}", image.name, suffix);
    if (!declared.insert(suffix).second)
      fail("an entry must be renamed: {} is taken", identifier);
    return identifier;
  }

  std::string define(const std::string& suffix, const auto& value, std::string_view comment = "") {
    return fmt::format("#define {} {}{}\n", declare(suffix), value, comment);
  }

  /// Unique together with the entry's name, as the two make up the names of the tensor's macros.
  std::string uniqueParameter(const std::string& entry, const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 2; !parameters.insert(fmt::format("{}_{}", entry, name)).second; ++copy)
      name = fmt::format("{}_{}", wanted, copy);
    return name;
  }

  std::string printEntry(size_t index) {
    const LibraryImage::Entry& entry = image.entries[index];
    std::string macros = define(entry.name + "_ENTRY", static_cast<int64_t>(index));
    macros += define(entry.name + "_STEPS", std::ssize(entry.steps));
    if (image.batches)
      macros += define(entry.name + "_SAMPLES", image.batches->sizes[index]);
    return printCall(entry, fmt::format("Entry \"{}\".", entry.name), macros);
  }

  std::string printBatchCalls(const BatchSizes& batches) {
    const LibraryImage::Entry& one = image.entries[batches.entryOfOne()];
    const LibraryImage::Entry call{std::string(BatchSizes::call), one.inputs, one.outputs};
    uniqueParameter(call.name, "count");
    const std::string uniform =
        fmt::format("{}_context *context, size_t count, void *const *arguments", image.name);
    return printCall(call, std::string(batchComment), "", batches.sampleBytes) +
           "\n/* The same, on an array of its inputs and then its outputs. */\n" +
           printPrototypes("call_batch", uniform);
  }

  std::string printPrototypes(const std::string& call, const std::string& signature) {
    std::string text = fmt::format("int {}({});\n", declare(call), signature);
    if (isCuda)
      text += fmt::format("int {}({}, void *stream);\n", declare(call + "_device"), signature);
    return text;
  }

  /// With `sampleBytes`, the call takes a count.
  std::string printCall(const LibraryImage::Entry& entry, std::string comment, std::string macros,
                        const Ints& sampleBytes = {}) {
    std::string signature = fmt::format("{}_context *context{}", image.name,
                                        sampleBytes.empty() ? "" : ", size_t count");
    size_t argument = 0;
    if (isCuda)
      uniqueParameter(entry.name, "stream");

    auto add = [&](const LibraryImage::Tensor& tensor, std::string_view role,
                   std::string_view qualifier) {
      std::string name = uniqueParameter(entry.name, parameterName(tensor.name, role));
      int64_t elements = elementCount(tensor.shape);
      macros += define(fmt::format("{}_{}_ELEMENTS", entry.name, name), elements);
      macros +=
          define(fmt::format("{}_{}_BYTES", entry.name, name), elements * byteWidth(tensor.dtype));
      comment += fmt::format("\n   {}: {} \"{}\", {}[{}]", name, role, commentText(tensor.name),
                             toString(tensor.dtype), fmt::join(tensor.shape, ","));
      if (!sampleBytes.empty())
        comment += sampleBytes[argument++] != 0 ? " for each sample" : ", which the samples share";
      signature += fmt::format(", {}{} *{}", qualifier, cType(tensor.dtype), name);
    };
    for (const LibraryImage::Tensor& tensor : entry.inputs)
      add(tensor, "input", "const ");
    for (const LibraryImage::Tensor& tensor : entry.outputs)
      add(tensor, "output", "");
    return fmt::format("\n/* {} */\n{}{}", comment, printPrototypes(entry.name, signature), macros);
  }

  const LibraryImage& image;
  bool isCuda;
  std::set<std::string> declared;
  std::set<std::string> parameters;
};

} // namespace

std::string printHeader(const LibraryImage& image) { return HeaderPrinter(image).print(); }

} // namespace graft
