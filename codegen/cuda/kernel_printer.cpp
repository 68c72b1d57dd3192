#include "codegen/cuda/kernel_printer.h"

#include "codegen/cuda/stage_printer.h"
#include "codegen/stages/indices.h"

#include <set>

namespace graft::cuda {
namespace {

std::string describe(const Launch::Step& step) {
  const auto sizes = [&](const std::vector<size_t>& axes) {
    std::vector<int64_t> extents;
    extents.reserve(axes.size());
    for (size_t axis : axes)
      extents.push_back(step.block.extentOf(axis));
    return extents.empty() ? "1" : fmt::format("{}", fmt::join(extents, "x"));
  };
  const Stage& stage = step.block.stage;
  const Mapping& mapping = step.mapping;
  std::string text = fmt::format("b{}: {} results", stage.target.buffer, sizes(mapping.resultAxes));
  if (!stage.term.empty())
    text += fmt::format(", each the {} of {} {}", toString(stage.combiner),
                        sizes(mapping.reductionAxes), stage.isContraction() ? "products" : "terms");
  if (mapping.tensorCores)
    return text + fmt::format("; {}x{} to a warp, on tensor cores", tileRows * mapping.rowTiles,
                              tileColumns * mapping.columnTiles);
  return text +
         fmt::format("; {}x{} to {}", mapping.height, mapping.width,
                     mapping.split > 1 ? fmt::format("{} threads", mapping.split) : "a thread");
}

class KernelPrinter {
public:
  KernelPrinter(const Launch& launch, const Machine& machine)
      : launch_(launch), machine_(machine) {}

  std::string print(std::string_view name) {
    source_.line("__global__ __launch_bounds__({}, {}) void {}(", launch_.threads,
                 std::max<int64_t>(residentThreads / launch_.threads, 1), name);
    source_.block(fmt::format("    {})", fmt::join(parameters(), ",\n    ")), [&] {
      for (size_t number : sharedBuffers())
        source_.line("__shared__ __align__(16) {} b{}[{}];",
                     typeName(launch_.buffers[number].dtype), number,
                     launch_.buffers[number].elements);
      printTileNumbers();
      printPrefetches();
      source_.line("followPreviousKernel();");
      printPhases();
    });
    return source_.text();
  }

  std::string printPart(std::string_view name) {
    block_ = "block";
    source_.line("__device__ __attribute__((noinline)) void {}(", name);
    source_.line("    [[maybe_unused]] int block, [[maybe_unused]] char* shared,");
    source_.block(fmt::format("    {})", fmt::join(parameters(), ",\n    ")), [&] {
      int64_t offset = 0;
      for (size_t number : sharedBuffers()) {
        source_.line("{}* const b{} = Address{{shared + {}}};",
                     typeName(launch_.buffers[number].dtype), number, offset);
        offset += launch_.buffers[number].bytes();
      }
      printTileNumbers();
      printPhases();
    });
    return source_.text();
  }

private:
  void printPhases() {
    for (auto step = launch_.steps.begin(); step != launch_.steps.end();) {
      const auto end = std::find_if(step, launch_.steps.end(), [&](const Launch::Step& next) {
        return next.phase != step->phase;
      });
      printPhase({step, end});
      step = end;
    }
  }

  /// Only weights are `__restrict__`: the compiler may move such a load ahead of the wait for the
  /// kernel before.
  std::vector<std::string> parameters() const {
    std::vector<std::string> all;
    for (size_t number = 0; number < launch_.buffers.size(); ++number) {
      const Buffer& buffer = launch_.buffers[number];
      if (buffer.place != Buffer::Place::Scratch)
        all.push_back(fmt::format(
            "{}{}* {}b{}", launch_.writes(number) ? "" : "const ", typeName(buffer.dtype),
            buffer.place == Buffer::Place::Constant ? "__restrict__ " : "", number));
    }
    return all;
  }

  std::vector<size_t> sharedBuffers() const {
    std::vector<size_t> numbers;
    for (size_t number = 0; number < launch_.buffers.size(); ++number)
      if (launch_.buffers[number].place == Buffer::Place::Scratch)
        numbers.push_back(number);
    return numbers;
  }

  void printTileNumbers() {
    const Ints divisors = rowMajorStrides(launch_.grid);
    for (size_t d = 0; d < launch_.grid.size(); ++d)
      source_.line("const int tile{} = {}{}{};", d, block_,
                   divisors[d] > 1 ? fmt::format(" / {}", divisors[d]) : "",
                   d > 0 ? fmt::format(" % {}", launch_.grid[d]) : "");
  }

  /// A grid that barely fills the GPU spends its time waiting for loads, one stage after another.
  /// Weights do not depend on the kernel before, so they can all be on their way while that ends.
  void printPrefetches() {
    if (launch_.blocks() > 2 * machine_.gpu.multiprocessors)
      return;
    int64_t room = machine_.gpu.sharedBytesPerMultiprocessor / 2;
    for (const Launch::Step& step : launch_.steps)
      for (const Access* load : step.block.stage.loads()) {
        const Buffer& buffer = launch_.buffers[load->buffer];
        if (buffer.place != Buffer::Place::Constant || load->lookup || step.phase == Phase::Sweep)
          continue;
        const Affine address = addressOf(buffer, *load);
        const Interval own = address.range([&](size_t axis) {
          return Interval{0, axis < step.block.ownAxes ? step.block.extentOf(axis) - 1 : 0};
        });
        Affine first = own.low;
        for (const Affine::Term& term : address.terms())
          if (term.variable >= step.block.ownAxes)
            first += Affine::variable(term.variable) * term.factor;
        const int64_t count = own.high - own.low + 1, bytes = count * byteWidth(buffer.dtype);
        if (bytes > room || step.block.stage.rangeOf(first).low < 0)
          continue;
        room -= bytes;
        const StagePrinter printer(source_, launch_, step);
        const std::string end = printer.spell(first + count);
        source_.line("prefetch<{}>(b{}, {}, {});", launch_.threads, load->buffer,
                     printer.spell(first),
                     step.block.stage.rangeOf(first + count).high > buffer.elements
                         ? fmt::format("min({}, {})", end, buffer.elements)
                         : end);
      }
  }

  void printPhase(std::span<const Launch::Step> steps) {
    const auto printSteps = [&] {
      for (const Launch::Step& step : steps)
        printStep(step);
    };
    if (steps[0].phase == Phase::Sweep) {
      synchronise();
      return source_.block(fmt::format("for (int tile{0} = 0; tile{0} < {1}; ++tile{0})",
                                       launch_.grid.size(), launch_.sweeps),
                           [&] {
                             printSteps();
                             synchronise();
                           });
    }
    if (steps[0].phase == Phase::Last) {
      source_.line("");
      source_.line("if (!isLastToArrive(b{0} + {2} / {1}, {1}))", *launch_.counters,
                   launch_.grid.back(), block_);
      source_.line("  return;");
      read_.clear();
      written_.clear();
    }
    printSteps();
  }

  void synchronise() {
    source_.line("__syncthreads();");
    read_.clear();
    written_.clear();
  }

  void printStep(const Launch::Step& step) {
    const Stage& stage = step.block.stage;
    const auto wasWritten = [&](const Access* load) { return written_.contains(load->buffer); };
    if (read_.contains(stage.target.buffer) || std::ranges::any_of(stage.loads(), wasWritten) ||
        (stage.target.lookup && wasWritten(&stage.target)))
      synchronise();
    written_.insert(stage.target.buffer);
    for (const Access* load : stage.loads())
      read_.insert(load->buffer);

    source_.line("");
    source_.line("// {}", describe(step));
    StagePrinter printer(source_, launch_, step);
    if (step.mapping.tensorCores)
      printForTensorCores(printer, machine_.precision, machine_.gpu.capability >= 80 ? 2 : 1);
    else
      printForThreads(printer);
  }

  const Launch& launch_;
  const Machine& machine_;
  Source source_;
  std::string_view block_ = "blockIdx.x";
  std::set<size_t> read_, written_; ///< Buffers, since the last barrier.
};

} // namespace

std::string printKernel(const Launch& launch, std::string_view name, const Machine& machine) {
  return KernelPrinter(launch, machine).print(name);
}

std::string printPart(const Launch& launch, std::string_view name, const Machine& machine) {
  return KernelPrinter(launch, machine).printPart(name);
}

std::string printPlan(const Launch& launch) {
  std::string text = fmt::format("launch: grid {}, {} threads, {} bytes shared\n",
                                 toString(launch.grid), launch.threads, launch.sharedBytes());
  for (const Launch::Step& step : launch.steps) {
    const bool shared =
        launch.buffers[step.block.stage.target.buffer].place == Buffer::Place::Scratch;
    const std::string when = step.phase == Phase::Sweep  ? fmt::format("{} times: ", launch.sweeps)
                             : step.phase == Phase::Last ? "last block: "
                                                         : "";
    text += fmt::format("  {}{} {}\n", when, shared ? "shared" : "global", describe(step));
  }
  return text;
}

} // namespace graft::cuda
