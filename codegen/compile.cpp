#include "codegen/compile.h"

#include "codegen/assemble.h"
#include "codegen/describe.h"
#include "codegen/link/link.h"
#include "codegen/parameter_count.h"
#include "runtime/error.h"

namespace graft {
namespace {

Target targetFor(const CompileOptions& options, const std::set<DType>& factors = {}) {
  Target target = parseTarget(options.target, factors);
  if (!isFloat(options.precision) || options.precision == DType::F64)
    fail("the precision is f32, f16 or bf16; for int8, quantise the model first");
  if (target.architecture == Architecture::Cuda)
    target.gpu = parseGpu(options.cudaArchitecture);
  return target;
}

bool multipliesBytes(const Module& module) {
  return std::ranges::any_of(module.entries, [](const Entry& entry) {
    return std::ranges::any_of(entry.graph.nodesOf<op::Fused>(),
                               [](const Node* kernel) { return graft::multipliesBytes(*kernel); });
  });
}

bool trains(const Module& module) {
  return module.states.contains(std::string(sampleCountState)) ||
         std::ranges::any_of(module.entries, [](const Entry& entry) {
           return !entry.graph.nodesOf<op::Moments>().empty();
         });
}

bool takesTeacherImage(const Module& module) {
  return std::ranges::any_of(module.main().inputs(), [](const Node* input) {
    return input->as<op::Input>()->name == "teacher_image";
  });
}

/// A processor's smallest batch decides how weights lie, since a larger one might put its samples
/// along the lanes, which the others could not follow. On a GPU the order matters most to the
/// largest.
Ints packingOrder(const BatchSizes& batches, const Target& target) {
  Ints entries = batches.largestFirst();
  if (target.architecture != Architecture::Cuda)
    std::ranges::reverse(entries);
  return entries;
}

std::pair<LibraryImage, std::unique_ptr<Backend>>
optimiseAndAssemble(Module module, const CompileOptions& options, Trace* trace = nullptr) {
  const bool isTraining = trains(module);
  if (options.precision == DType::F16 && isTraining)
    fail("gradients are too small for fp16; train with --precision bf16 or fp32");
  const int64_t parameters = countParameters(module);
  const std::optional<BatchSizes> batches = batchSizesOf(module);
  PassOptions passOptions = passOptionsFor(options);
  if (trace != nullptr)
    passOptions.remark = [trace](const std::string& remark) { trace->remarks.push_back(remark); };
  runPass("all", module, passOptions);
  const bool hasBytes = multipliesBytes(module);
  const Target target = targetFor(options, {options.precision, hasBytes ? DType::I8 : DType::F32});
  if (trace != nullptr)
    trace->target = target;
  const Precision precision{options.precision, isTraining};
  std::unique_ptr<Backend> backend = target.architecture == Architecture::Cuda
                                         ? makeCudaBackend(target.gpu, precision)
                                         : makeCpuBackend(target, precision);
  LibraryImage image =
      assemble(module, *backend, batches ? packingOrder(*batches, target) : Ints{}, trace);
  image.batches = batches;
  image.name = options.name;
  image.target = target;
  image.precision = hasBytes ? DType::I8 : options.precision;
  image.classifier = recordedClassifier(module.metadata, options.name);
  if (image.classifier && !module.states.contains(std::string(sampleCountState)))
    image.parameters = parameters;
  if (takesTeacherImage(module))
    image.teacher =
        recordedClassifier(module.metadata, options.name, Classifier::teacherMetadataKey);
  return {std::move(image), std::move(backend)};
}

} // namespace

PassOptions passOptionsFor(const CompileOptions& options) {
  const Target target = targetFor(options);
  // A GPU thread's widest load is eight halves.
  const int64_t vectorBytes = target.variants.empty() ? 32 : target.variants.front().vectorBytes;
  return {options.disabledFusions, vectorBytes, target.level2CacheBytes,
          target.architecture != Architecture::Cuda,
          !target.variants.empty() && target.variants.front().has(GraftNeon)};
}

LibraryImage compileAndTrace(Module module, const CompileOptions& options, Trace* trace) {
  checkLibraryName(options.name);
  auto [image, backend] = optimiseAndAssemble(std::move(module), options, trace);
  backend->generate(image);
  return std::move(image);
}

LibraryImage compileToImage(Module module, const CompileOptions& options) {
  return compileAndTrace(std::move(module), options, nullptr);
}

void compile(Module module, const std::filesystem::path& folder, const CompileOptions& options) {
  // Only CUDA's self-check needs the model again. Otherwise its weights go as they are folded.
  if (targetFor(options).architecture == Architecture::Cuda) {
    writeLibrary(compileToImage(module, options), folder, &module);
    return;
  }
  LibraryImage image = compileToImage(std::move(module), options);
  writeLibrary(std::move(image), folder);
}

std::string listKernels(Module module, const CompileOptions& options, Listing listing) {
  const auto [image, backend] = optimiseAndAssemble(std::move(module), options);
  std::string text;
  for (const LibraryImage::Entry& entry : image.entries)
    for (const LibraryImage::Kernel& kernel : entry.kernels) {
      text += fmt::format("// kernel {}\n", kernel.summary);
      for (const LibraryImage::Step& step :
           std::span(entry.steps).subspan(kernel.firstStep, kernel.stepCount))
        text += backend->list(step.function, listing);
    }
  return text + fmt::format("// {} bytes of arena, {} of weights\n", image.arenaBytes,
                            image.weights.size());
}

} // namespace graft
