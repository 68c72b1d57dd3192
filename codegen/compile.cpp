#include "codegen/compile.h"

#include "codegen/assemble.h"
#include "codegen/cpu/emit.h"
#include "codegen/link/link.h"
#include "codegen/link/object_cache.h"
#include "passes/pipeline.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <thread>

namespace graft {
namespace {

Assembly optimiseAndAssemble(Module module, const CompileOptions& options) {
  const Target target = parseTarget(options.target);
  runPass("all", module, passOptionsFor(options));
  Assembly assembly = assemble(module, target);
  assembly.image.name = options.name;
  return assembly;
}

/// Named by what it does, so that its bytes do not depend on where it is used.
std::string symbolFor(const std::string& text) {
  constexpr size_t digits = 16;
  return "kernel_" + digest(text).substr(0, digits);
}

void inParallel(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(
      std::min<size_t>(count, std::max(1U, std::thread::hardware_concurrency())));
  for (std::future<void>& worker : workers)
    worker = std::async(std::launch::async, [&] {
      for (size_t item = next++; item < count; item = next++)
        work(item);
    });
  for (std::future<void>& worker : workers)
    worker.get();
}

} // namespace

PassOptions passOptionsFor(const CompileOptions& options) {
  const Target target = parseTarget(options.target);
  return {options.disabledFusions, target.variants.front().vectorBytes, target.level2CacheBytes};
}

LibraryImage compileToImage(Module module, const CompileOptions& options) {
  checkLibraryName(options.name);
  Assembly assembly = optimiseAndAssemble(std::move(module), options);
  LibraryImage& image = assembly.image;
  const std::vector<Variant>& variants = image.target.variants;
  const size_t nests = assembly.nests.size();
  image.functions.assign(variants.size(), std::vector<LibraryImage::Function>(nests));

  const ObjectCache cache;
  inParallel(variants.size() * nests, [&](size_t item) {
    const Nest& nest = assembly.nests[item % nests];
    const Variant& variant = variants[item / nests];
    const std::string text = printNest(nest, variant), symbol = symbolFor(text);
    std::optional<std::string> object = cache.find(text);
    if (!object) {
      object = cpu::emitObject(nest, symbol, variant);
      cache.store(text, *object);
    }
    image.functions[item / nests][item % nests] = {symbol, std::move(*object)};
  });
  cache.prune();
  return std::move(image);
}

void compile(Module module, const std::filesystem::path& folder, const CompileOptions& options) {
  writeLibrary(compileToImage(std::move(module), options), folder);
}

std::string listKernels(Module module, const CompileOptions& options, Listing listing) {
  const Assembly assembly = optimiseAndAssemble(std::move(module), options);
  const Variant& variant = assembly.image.target.variants.front();
  std::string text;
  for (const LibraryImage::Entry& entry : assembly.image.entries)
    for (const LibraryImage::Kernel& kernel : entry.kernels) {
      text += fmt::format("// kernel {}\n", kernel.summary);
      for (const LibraryImage::Step& step :
           std::span(entry.steps).subspan(kernel.firstStep, kernel.stepCount)) {
        const Nest& nest = assembly.nests[step.function];
        const std::string plan = printNest(nest, variant);
        text += listing == Listing::Plan ? plan : cpu::emitAssembly(nest, symbolFor(plan), variant);
      }
    }
  return text + fmt::format("// {} bytes of arena, {} of scratch for each thread, {} of weights\n",
                            assembly.image.arenaBytes, assembly.image.scratchBytes,
                            assembly.image.weights.size());
}

} // namespace graft
