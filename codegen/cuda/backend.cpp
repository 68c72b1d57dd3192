#include "codegen/backend.h"

#include "codegen/cuda/arena_spreading.h"
#include "codegen/cuda/bundles.h"
#include "codegen/cuda/kernel_printer.h"
#include "codegen/cuda/weight_packing.h"
#include "codegen/stages/lower.h"
#include "runtime/error.h"

#include <cctype>

namespace graft {

extern const std::string_view cudaDeviceText; ///< device.cuh.

namespace {

/// From a summary's first word, which holds only Graft's own names for layers.
std::string nameFor(std::string_view summary, size_t number) {
  constexpr size_t longest = 60;
  std::string name(summary.substr(0, std::min(summary.find(' '), longest)));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("kernel{}_{}", number, name);
}

/// A layer with constant weights stays alone, so that it can prefetch them.
bool suitsBundle(const cuda::Launch& launch) {
  constexpr int64_t mostSharedBytes = 8 << 10;
  const auto isLayer = [&](const cuda::Launch::Step& step) {
    return cuda::multipliesByConstant(launch.buffers, step.block.stage);
  };
  return launch.cycles < cuda::smallLaunchCycles && launch.sharedBytes() <= mostSharedBytes &&
         std::ranges::none_of(launch.steps, isLayer);
}

/// Equal functions may be given buffers of different sizes, and the largest counts.
void noteOperands(const cuda::Launch& launch, cuda::Footprint& footprint) {
  footprint.operands.resize(launch.arguments.size());
  auto operand = footprint.operands.begin();
  for (size_t number = 0; number < launch.buffers.size(); ++number)
    if (const Buffer& buffer = launch.buffers[number]; buffer.place != Buffer::Place::Scratch) {
      *operand = {std::max(operand->bytes, buffer.bytes()), launch.writes(number)};
      ++operand;
    }
}

class CudaBackend : public Backend {
public:
  CudaBackend(const Gpu& gpu, Precision precision)
      : machine_{gpu, precision.dtype},
        narrowing_(precision,
                   [](const Program&, const Stage& stage) { return stage.isContraction(); }) {
    if (precision.dtype == DType::BF16 && gpu.capability < 80)
      fail("bf16 needs --cuda-arch sm_80 or later; sm_{} has fp16", gpu.capability);
  }

  Program lower(const Node& fused) override {
    Program program = lowerToStages(fused);
    for (Buffer& buffer : program.buffers)
      buffer.hasNonFinite = !isFinite(buffer.value);
    narrowing_.apply(fused, program);
    return program;
  }

  KernelSteps plan(const Program& given, std::string_view summary) override {
    Program program = given;
    KernelSteps kernel;
    for (const cuda::Launch& launch : cuda::planLaunches(program, machine_)) {
      const std::string plan = cuda::printPlan(launch);
      const auto [found, isNew] =
          numbers_.try_emplace(plan + cuda::printKernel(launch, "", machine_), functions_.size());
      if (isNew) {
        const std::string name = nameFor(summary, functions_.size());
        functions_.push_back({name, cuda::printKernel(launch, name, machine_), launch.threads});
        plans_.push_back(plan);
        footprints_.push_back({.sharedBytes = launch.sharedBytes()});
        if (suitsBundle(launch))
          footprints_.back().part = cuda::printPart(launch, cuda::partName(name), machine_);
      }
      noteOperands(launch, footprints_[found->second]);
      kernel.steps.push_back({found->second, launch.blocks(), launch.arguments});
    }
    kernel.buffers = std::move(program.buffers);
    return kernel;
  }

  void generate(LibraryImage& image) const override {
    image.prelude = cudaDeviceText;
    image.functions = {functions_};
    cuda::spreadOverArena(image, footprints_);
    cuda::bundleSmallSteps(image, footprints_);
  }

  std::string list(size_t function, Listing listing) const override {
    return listing == Listing::Plan ? plans_[function] : functions_[function].object;
  }

private:
  cuda::Machine machine_;
  Narrowing narrowing_;
  std::vector<LibraryImage::Function> functions_;
  std::vector<std::string> plans_;
  std::vector<cuda::Footprint> footprints_;
  std::map<std::string, size_t> numbers_;
};

} // namespace

std::unique_ptr<Backend> makeCudaBackend(const Gpu& gpu, Precision precision) {
  return std::make_unique<CudaBackend>(gpu, precision);
}

} // namespace graft
