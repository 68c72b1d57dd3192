#include "codegen/backend.h"

#include "codegen/cpu/emit.h"
#include "codegen/link/object_cache.h"
#include "codegen/plan/words.h"
#include "codegen/stages/lower.h"
#include "runtime/parallel.h"

#include <thread>

namespace graft {
namespace {

/// Named by what it does, so that its bytes do not depend on where it is used.
std::string symbolFor(const std::string& text) {
  constexpr size_t digits = 16;
  return "kernel_" + digest(text).substr(0, digits);
}

class CpuBackend : public Backend {
public:
  CpuBackend(Target target, Precision precision)
      : target_(std::move(target)), precision_(precision.dtype),
        narrowing_(precision, [this](const Program& program, const Stage& stage) {
          return suitsHalves(program, stage, precision_, target_.variants.front());
        }) {}

  Program lower(const Node& fused) override {
    Program program = lowerToStages(fused);
    narrowing_.apply(fused, program);
    arrangeWords(program, precision_, target_.variants.front());
    return program;
  }

  KernelSteps plan(const Program& program, std::string_view /*summary*/) override {
    Plan plan = planKernel(program, target_, cache_);
    KernelSteps kernel{std::move(plan.buffers)};
    for (Nest& nest : plan.nests) {
      const auto [found, isNew] =
          numbers_.try_emplace(printNest(nest, target_.variants.front()), nests_.size());
      kernel.steps.push_back({found->second, nest.tasks(), nest.arguments});
      for (Buffer& buffer : nest.program.buffers)
        buffer.value = {};
      if (isNew)
        nests_.push_back(std::move(nest));
    }
    return kernel;
  }

  void generate(LibraryImage& image) const override {
    for (const Nest& nest : nests_)
      image.scratchBytes = std::max(image.scratchBytes, nest.scratchBytes);
    const size_t count = nests_.size();
    image.functions.assign(target_.variants.size(), std::vector<LibraryImage::Function>(count));
    const auto threads = static_cast<int>(std::thread::hardware_concurrency());
    inParallel(target_.variants.size() * count, threads, [&](size_t item) {
      const Nest& nest = nests_[item % count];
      const Variant& variant = target_.variants[item / count];
      const std::string text = printNest(nest, variant), symbol = symbolFor(text);
      std::optional<std::string> object = cache_.find(text);
      if (!object) {
        object = cpu::emitObject(nest, symbol, variant);
        cache_.store(text, *object);
      }
      image.functions[item / count][item % count] = {symbol, std::move(*object)};
    });
    cache_.prune();
  }

  std::string list(size_t function, Listing listing) const override {
    const Variant& variant = target_.variants.front();
    const std::string plan = printNest(nests_[function], variant);
    return listing == Listing::Plan ? plan
                                    : cpu::emitAssembly(nests_[function], symbolFor(plan), variant);
  }

private:
  Target target_;
  DType precision_;
  Narrowing narrowing_;
  ObjectCache cache_;
  std::vector<Nest> nests_;
  std::map<std::string, size_t> numbers_;
};

} // namespace

std::unique_ptr<Backend> makeCpuBackend(const Target& target, Precision precision) {
  return std::make_unique<CpuBackend>(target, precision);
}

} // namespace graft
