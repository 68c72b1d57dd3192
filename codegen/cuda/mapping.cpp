#include "codegen/cuda/mapping.h"

#include "codegen/plan/vector_form.h"

#include <bit>
#include <cmath>

namespace graft::cuda {
namespace {

// Cycles, from NVIDIA's published figures for recent multiprocessors. They only rank choices.
constexpr double globalLatency = 300, sharedLatency = 30, barrierLatency = 30, shuffleLatency = 25;
constexpr double schedulers = 4;
/// A lone warp issues about every other cycle.
constexpr double cyclesPerLoneInstruction = 2;
/// Finding an item's indices; and an address and its test, for each load.
constexpr double decodeInstructions = 20, loadInstructions = 3;
/// Registers that may hold loads in flight.
constexpr double loadRegisters = 48;
constexpr int64_t mostAccumulators = 32, tallestTile = 5;

double real(int64_t count) { return static_cast<double>(count); }

/// What one warp spends on something.
struct Work {
  double instructions = 0;
  double wavefronts = 0; ///< Cycles of the load/store unit.
  double registers = 0;

  Work& operator+=(const Work& other) {
    instructions += other.instructions;
    wavefronts += other.wavefronts;
    registers += other.registers;
    return *this;
  }
  Work operator*(double count) const {
    return {instructions * count, wavefronts * count, registers * count};
  }
};

class MappingSearch {
public:
  MappingSearch(const Program& program, const BlockStage& block, const std::set<size_t>& shared,
                int64_t threads, const Machine& machine)
      : program_(program), block_(block), stage_(block.stage), shared_(shared), threads_(threads),
        machine_(machine) {
    base_.resultAxes = block.axesThat(false);
    std::ranges::stable_sort(base_.resultAxes, std::greater(),
                             [&](size_t axis) { return std::abs(stride(stage_.target, axis)); });
    base_.reductionAxes = reductionOrder(program, stage_, {});
    std::erase_if(base_.reductionAxes, [&](size_t axis) { return block.extentOf(axis) == 1; });
    terms_ = points(base_.reductionAxes);
    for (const Operation& operation : stage_.term)
      if (operation.kind == Operation::Kind::Load)
        termLoads_.push_back(&operation.access);
    best_.latency = HUGE_VAL;
  }

  Mapping run() {
    if (tryTensorCores())
      return best_;
    const std::vector<size_t>& axes = base_.resultAxes;
    const int64_t length = axes.empty() ? 1 : block_.extentOf(axes.back());
    const int64_t rows =
        axes.size() < 2 || stage_.term.empty() ? 1 : block_.extentOf(axes.end()[-2]);
    const int64_t depth =
        base_.reductionAxes.empty() ? 1 : block_.extentOf(base_.reductionAxes.back());
    Mapping mapping = base_;
    for (mapping.width = 1; mapping.width <= widestVector && mapping.width < 2 * length;
         mapping.width *= 2)
      for (mapping.height = 1; mapping.height <= std::min(rows, tallestTile); ++mapping.height)
        for (mapping.run = 1; mapping.run <= std::min(depth, widestVector); ++mapping.run)
          for (mapping.split = 1; mapping.split <= std::min(warpThreads, terms_ / mapping.run);
               mapping.split *= 2)
            considerThreads(mapping);
    return best_;
  }

private:
  const Buffer& bufferOf(const Access& access) const { return program_.buffers[access.buffer]; }
  int64_t stride(const Access& access, size_t axis) const {
    return strideAlong(bufferOf(access), access, axis);
  }
  int64_t points(std::span<const size_t> axes) const {
    int64_t count = 1;
    for (size_t axis : axes)
      count *= block_.extentOf(axis);
    return count;
  }
  bool isWeights(const Access& load) const {
    return stage_.isContraction() && bufferOf(load).place == Buffer::Place::Constant;
  }
  bool isContiguous(const Access& access, size_t axis) const {
    return stride(access, axis) == 1 && !bufferOf(access).exact && !access.lookup;
  }

  /// Each thread moving `count` elements, as a vector or one by one. Threads' addresses may be
  /// neighbours, or each in a line of its own.
  Work transfer(const Access& access, int64_t count, bool asVector, bool coalesced) const {
    const double bytes = real(count * byteWidth(bufferOf(access).dtype));
    const double moves = asVector ? std::ceil(bytes / 16) : real(count);
    constexpr double scatteredWavefronts = 8;
    const double wavefronts = asVector && coalesced
                                  ? std::max(moves, bytes / 4)
                                  : moves * (coalesced && count == 1 ? 1 : scatteredWavefronts);
    return {moves * loadInstructions, wavefronts,
            asVector ? std::max(1.0, bytes / 4) : real(count)};
  }

  Work epilogue(const Mapping& mapping, int64_t width) const {
    Work work{real(width) * operationCount(stage_.value)};
    const auto add = [&](const Access& access) {
      const bool varies =
          !mapping.resultAxes.empty() && access.dependsOn(mapping.resultAxes.back());
      work += varies ? transfer(access, width, isContiguous(access, mapping.resultAxes.back()),
                                stride(access, mapping.resultAxes.back()) == 1)
                     : transfer(access, 1, true, true);
    };
    for (const Operation& operation : stage_.value)
      if (operation.kind == Operation::Kind::Load)
        add(operation.access);
    add(stage_.target);
    return work;
  }

  /// Over a thread's height and run. Neighbouring windows overlap, and the compiler loads each
  /// point once.
  double distinctPoints(const Access& load, const Mapping& mapping) const {
    int64_t count = 1;
    for (const Affine& index : load.index) {
      const int64_t down =
          mapping.height > 1 ? std::abs(index.factorOf(mapping.resultAxes.end()[-2])) : 0;
      const int64_t along =
          mapping.run > 1 ? std::abs(index.factorOf(mapping.reductionAxes.back())) : 0;
      count *= std::min((down > 0 ? mapping.height : 1) * (along > 0 ? mapping.run : 1),
                        down * (mapping.height - 1) + along * (mapping.run - 1) + 1);
    }
    return real(count);
  }

  /// One pass of a thread's reduction loop.
  Work threadPass(const Mapping& mapping) const {
    const std::vector<size_t>& axes = mapping.resultAxes;
    const double perTerm = stage_.isContraction() ? 128 / machine_.gpu.multiplyAddsPerCycle
                                                  : 1 + operationCount(stage_.term);
    Work work{real(mapping.width * mapping.height * mapping.run) * perTerm};
    for (const Access* load : termLoads_) {
      const bool across = !axes.empty() && load->dependsOn(axes.back());
      const bool along =
          !mapping.reductionAxes.empty() && load->dependsOn(mapping.reductionAxes.back());
      const int64_t run = along ? mapping.run : 1;
      const double rows = distinctPoints(*load, mapping) / real(run);
      const bool runIsVector =
          along && std::has_single_bit<uint64_t>(run) &&
          (isWeights(*load) ? mapping.readsAlongReduction() || !across
                            : isContiguous(*load, mapping.reductionAxes.back()));
      if (across && mapping.width > 1) {
        const bool vector = isWeights(*load) || isContiguous(*load, axes.back());
        work += transfer(*load, mapping.width, vector, vector && mapping.split <= 8) *
                (rows * real(run));
      } else if (mapping.loadsDown() && !isWeights(*load) && isContiguous(*load, axes.end()[-2])) {
        work += transfer(*load, mapping.height, true, !across && mapping.split <= 8);
      } else if (runIsVector) {
        // Threads that differ only in a result that the load ignores are served together.
        Work one = transfer(*load, run, true, !across || mapping.split >= 4);
        if (!across && mapping.split == 1)
          one.wavefronts /= 2;
        work += one * rows;
      } else {
        const bool together =
            mapping.split > 1
                ? along && stride(*load, mapping.reductionAxes.back()) == 1 && run == 1
                : !across || isWeights(*load) || stride(*load, axes.back()) == 1;
        work += transfer(*load, 1, true, together) * (rows * real(run));
      }
      if (byteWidth(bufferOf(*load).dtype) < 4)
        work.instructions += rows * real(run * (across ? mapping.width : 1));
    }
    return work;
  }

  void considerThreads(const Mapping& mapping) {
    const std::vector<size_t>& axes = mapping.resultAxes;
    const int64_t depth =
        mapping.reductionAxes.empty() ? 1 : block_.extentOf(mapping.reductionAxes.back());
    const int64_t words = ceilDiv(byteWidth(stage_.value.back().dtype), 4);
    // An odd height serves only to take a whole row of a window.
    if (depth % mapping.run != 0 ||
        (!std::has_single_bit<uint64_t>(mapping.height) &&
         mapping.height != block_.extentOf(axes.end()[-2])) ||
        (mapping.run < depth && !std::has_single_bit<uint64_t>(mapping.run)) ||
        words * mapping.width * std::max(mapping.height, mapping.run) > mostAccumulators)
      return;
    int64_t items = mapping.split;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t each = i + 1 == axes.size()   ? mapping.width
                           : i + 2 == axes.size() ? mapping.height
                                                  : 1;
      items *= ceilDiv(block_.extentOf(axes[i]), each);
    }
    const int64_t passes = stage_.term.empty() ? 0 : ceilDiv(terms_ / mapping.run, mapping.split);
    const double shuffles = std::log2(mapping.split);
    Work after = epilogue(mapping, mapping.width) * real(mapping.height);
    after += Work{2, 1} * (shuffles * real(mapping.width * mapping.height));
    const double turns = stage_.orderedAxis ? real(block_.extentOf(*stage_.orderedAxis)) : 1;
    consider(mapping, ceilDiv(items, warpThreads), passes, threadPass(mapping), after * turns,
             shuffles * shuffleLatency + (turns - 1) * globalLatency);
  }

  /// Every product of matrices that is not a mere sliver goes to the tensor cores.
  bool tryTensorCores() {
    if (!block_.zerosSuffice() || base_.resultAxes.size() < 2 || terms_ < widestVector)
      return false;
    const DType dtype = stage_.term[0].dtype;
    const bool inBytes = dtype == DType::U8 && stage_.term[2].dtype == DType::I32;
    if (!inBytes &&
        (machine_.precision == DType::F32 || (dtype != DType::F32 && dtype != machine_.precision)))
      return false;
    Mapping mapping = base_;
    mapping.tensorCores = true;
    const size_t column = mapping.resultAxes.back();
    mapping.columnFactor = termLoads_[0]->dependsOn(column) ? 0 : 1;
    const Access &columns = *termLoads_[mapping.columnFactor],
                 &rows = *termLoads_[1 - mapping.columnFactor];
    const auto rowAxes =
        std::ranges::stable_partition(mapping.resultAxes.begin(), mapping.resultAxes.end() - 1,
                                      [&](size_t axis) { return columns.dependsOn(axis); });
    mapping.rowAxes = rowAxes.size();
    const int64_t rowCount = points(rowAxes), columnCount = block_.extentOf(column);
    if (rows.dependsOn(column) || (inBytes && mapping.columnFactor == 0) ||
        rowCount < tileRows / 4 || columnCount < tileColumns / 2)
      return false;

    const size_t inner = mapping.reductionAxes.back();
    const int64_t depth = block_.extentOf(inner);
    const int64_t passes = ceilDiv(terms_ / depth * paddedRun(depth), tileDepth);
    const auto fragment = [&](const Access& load) {
      const bool vector =
          paddedRun(depth) % widestVector == 0 && (isWeights(load) || isContiguous(load, inner));
      return vector ? transfer(load, widestVector, true, true)
                    : Work{8 * (loadInstructions + 3), 8 * 4, 8};
    };
    const int64_t others = points(mapping.resultAxes) / rowCount / columnCount;
    for (mapping.rowTiles = 1; mapping.rowTiles <= 2; mapping.rowTiles *= 2)
      for (mapping.columnTiles = 1; mapping.columnTiles <= 4; mapping.columnTiles *= 2) {
        const double multiplyAdds =
            real(mapping.rowTiles * mapping.columnTiles * tileRows * tileColumns * tileDepth) /
            (inBytes ? 2 : 1);
        Work pass{schedulers * multiplyAdds / machine_.gpu.tensorMultiplyAddsPerCycle /
                  cyclesPerLoneInstruction};
        pass += fragment(rows) * real(2 * mapping.rowTiles);
        pass += fragment(columns) * real(mapping.columnTiles);
        const int64_t warps = others * ceilDiv(rowCount, tileRows * mapping.rowTiles) *
                              ceilDiv(columnCount, tileColumns * mapping.columnTiles);
        Work after = epilogue(mapping, 2 * mapping.columnTiles);
        after.instructions += decodeInstructions;
        consider(mapping, warps, passes, pass, after * real(2 * mapping.rowTiles), 0);
      }
    return true;
  }

  void consider(const Mapping& mapping, int64_t warps, int64_t passes, const Work& pass,
                const Work& after, double extraLatency) {
    const auto isGlobal = [&](const Access* load) { return !shared_.contains(load->buffer); };
    const double wait = std::ranges::any_of(termLoads_, isGlobal) ? globalLatency : sharedLatency;
    const auto unroll = static_cast<int64_t>(std::clamp(
        loadRegisters / std::max(pass.registers, 1.0), 1.0, real(std::max<int64_t>(passes, 1))));
    Work item = pass * real(passes);
    item += after;
    item.instructions += decodeInstructions;
    const double busy = real(warps) * std::max(item.instructions / schedulers, item.wavefronts);
    const double alone = real(ceilDiv(passes, unroll)) * wait + globalLatency / 2 + extraLatency +
                         item.instructions * cyclesPerLoneInstruction;
    const double latency =
        barrierLatency + std::max(busy, real(ceilDiv(warps, threads_ / warpThreads)) * alone);
    if (latency + busy < best_.latency + best_.busy) {
      best_ = mapping;
      best_.unroll = unroll;
      best_.latency = latency;
      best_.busy = busy;
    }
  }

  const Program& program_;
  const BlockStage& block_;
  const Stage& stage_;
  const std::set<size_t>& shared_;
  int64_t threads_;
  const Machine& machine_;
  int64_t terms_;
  std::vector<const Access*> termLoads_;
  Mapping base_, best_;
};

} // namespace

int64_t paddedRun(int64_t extent) {
  return extent >= widestVector ? roundUp(extent, widestVector) : extent;
}

Mapping chooseMapping(const Program& program, const BlockStage& block,
                      const std::set<size_t>& shared, int64_t threads, const Machine& machine) {
  return MappingSearch(program, block, shared, threads, machine).run();
}

} // namespace graft::cuda
