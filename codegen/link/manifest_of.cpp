#include "codegen/link/manifest_of.h"

#include "codegen/link/cuda_source.h"
#include "codegen/link/tables.h"

namespace graft {
namespace {

Manifest::Tensor describe(const LibraryImage::Tensor& tensor) {
  const auto& [name, dtype, shape] = tensor;
  return {name, std::string(toString(dtype)), shape, elementCount(shape) * byteWidth(dtype)};
}

std::vector<Manifest::Tensor> describe(const std::vector<LibraryImage::Tensor>& tensors) {
  std::vector<Manifest::Tensor> described;
  described.reserve(tensors.size());
  for (const LibraryImage::Tensor& tensor : tensors)
    described.push_back(describe(tensor));
  return described;
}

} // namespace

Manifest::Entry describe(const LibraryImage::Entry& entry) {
  Manifest::Entry described = {entry.name, describe(entry.inputs), describe(entry.outputs),
                               entry.steps.size()};
  for (const LibraryImage::Kernel& kernel : entry.kernels)
    described.kernels.push_back({kernel.summary, kernel.fusions, kernel.sources,
                                 kernel.multiplyAdds, kernel.firstStep, kernel.stepCount});
  return described;
}

Manifest manifestOf(const LibraryImage& image, int64_t workspaceBytes) {
  const bool isCuda = image.target.architecture == Architecture::Cuda;
  Manifest manifest = {.name = image.name,
                       .target = image.target.name,
                       .architecture = std::string(platformOf(image.target.architecture).name),
                       .precision = std::string(toString(image.precision)),
                       .workspaceBytes = workspaceBytes,
                       .weightBytes = std::ssize(image.weights),
                       .classifier = image.classifier,
                       .teacher = image.teacher,
                       .parameters = image.parameters};
  if (isCuda)
    manifest.variants = {cudaArchitectureOf(image)};
  for (const Variant& variant : image.target.variants)
    manifest.variants.emplace_back(variant.name);
  for (const LibraryImage::Entry& entry : image.entries)
    manifest.entries.push_back(describe(entry));
  if (image.batches) {
    manifest.batchSizes = image.batches->sizes;
    manifest.sampleBytes = image.batches->sampleBytes;
  }
  for (const LibraryImage::State& state : image.states)
    manifest.states.push_back(describe(state.tensor));
  return manifest;
}

} // namespace graft
