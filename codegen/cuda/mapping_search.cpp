#include "codegen/cuda/mapping_search.h"

#include "codegen/cuda/access_costs.h"
#include "codegen/plan/vector_form.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace graft::cuda {
namespace {

// Estimates for recent multiprocessors, in cycles and instructions. They only rank choices.
constexpr double globalLatency = 350, sharedLatency = 40, barrierLatency = 40, shuffleLatency = 25;
constexpr double schedulers = 4;
constexpr double cyclesPerLoneInstruction = 3;
/// An instruction comes from the second-level cache when a multiprocessor first meets it.
constexpr double cyclesPerNewInstruction = 1;
/// Finding one axis's index, and testing for the padding.
constexpr double decodeInstructions = 5, testInstructions = 2.5;
/// Registers for addresses and counters, and for the value's loads.
constexpr double baseRegisters = 28, earlyFetchRegisters = 24, fetchRegisters = 40;
/// For the term's loads in flight: as a rule, and where a block has its multiprocessor to itself.
constexpr double loadRegisters = 40, loneLoadRegisters = 64;
/// For the rows of a sweep, and for what the model overlooks.
constexpr double sweepRegisters = 48, spareRegisters = 32;
constexpr int64_t mostAccumulators = 64, tallestTile = 8, mostItemsAtOnce = 4;

/// What one warp does for each of its items.
struct Item {
  int64_t warps;
  int64_t passes;
  Work pass, after;
  Work before;    ///< Loads that last for the whole of a sweep.
  double sums;    ///< Registers.
  double fetched; ///< Registers that the value's loads from global memory would take.
  double otherLatency = 0;
};

class MappingSearch : AccessCosts {
public:
  MappingSearch(const Program& program, const BlockStage& block, const std::set<size_t>& shared,
                int64_t threads, const Machine& machine)
      : AccessCosts(program, block, shared), block_(block), stage_(block.stage), threads_(threads),
        machine_(machine) {
    base_.resultAxes = block.axesThat(false);
    std::ranges::stable_sort(base_.resultAxes, std::greater(),
                             [&](size_t axis) { return std::abs(stride(stage_.target, axis)); });
    base_.reductionAxes = reductionOrder(program, stage_, {});
    std::erase_if(base_.reductionAxes, [&](size_t axis) { return block.extentOf(axis) == 1; });
    terms_ = points(base_.reductionAxes);
    for (const Operation& operation : stage_.value)
      if (operation.kind == Operation::Kind::Load)
        valueAccesses_.push_back(&operation.access);
    valueAccesses_.push_back(&stage_.target);
    for (const Operation& operation : stage_.term)
      if (operation.kind == Operation::Kind::Load)
        termLoads_.push_back(&operation.access);
    for (size_t axis = block.ownAxes; axis < stage_.axes.size(); ++axis)
      blocks_ *= block.extentOf(axis);
    blocks_ = ceilDiv(blocks_, machine.gpu.multiprocessors);
  }

  Mapping run() {
    if (tryTensorCores())
      return best_;
    const std::vector<size_t>& axes = base_.resultAxes;
    const int64_t length = axes.empty() ? 1 : block_.extentOf(axes.back());
    const int64_t rows = axes.size() < 2 || (stage_.orderedAxis && stage_.term.empty())
                             ? 1
                             : block_.extentOf(axes.end()[-2]);
    const int64_t depth =
        base_.reductionAxes.empty() ? 1 : block_.extentOf(base_.reductionAxes.back());
    Mapping mapping = base_;
    mapping.skipsPadding =
        stage_.fill == 0 && std::ranges::all_of(termLoads_, [&](const Access* load) {
          return isShared(*load) || isWeights(*load);
        });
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
  int64_t points(std::span<const size_t> axes) const {
    int64_t count = 1;
    for (size_t axis : axes)
      count *= block_.extentOf(axis);
    return count;
  }
  /// For `rows` vectors of results.
  void addEpilogue(Item& item, const Mapping& mapping, int64_t width, int64_t rows,
                   std::span<const size_t> rowAxes, const Spreads& spreads) const {
    item.after.instructions += real(width * rows) * (operationCount(stage_.value) / 2 + 0.5);
    for (const Access* access : valueAccesses_) {
      const bool across =
          !mapping.resultAxes.empty() && access->dependsOn(mapping.resultAxes.back());
      const bool down =
          std::ranges::any_of(rowAxes, [&](size_t axis) { return access->dependsOn(axis); });
      Work work = transfer(*access, across ? width : 1,
                           across && isContiguous(*access, mapping.resultAxes.back()), spreads);
      work.instructions += isShared(*access) ? 1 : 2 + real(std::ssize(block_.bounds));
      if (access != &stage_.target && byteWidth(bufferOf(*access).dtype) < 4)
        work.instructions += real(across ? width : 1);
      work = work * real(down ? rows : 1);
      item.after += work;
      item.fetched += access == &stage_.target || isShared(*access) ? 0 : work.registers;
    }
  }

  /// Over a thread's height and run. Neighbouring windows overlap, and each point is loaded once.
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
  Work threadPass(const Mapping& mapping, const Spreads& spreads) const {
    const std::vector<size_t>& axes = mapping.resultAxes;
    const double perTerm = stage_.isContraction() ? 128 / machine_.gpu.multiplyAddsPerCycle
                                                  : 1 + operationCount(stage_.term);
    Work work{real(mapping.width * mapping.height * mapping.run) * perTerm + 1};
    if (mapping.split > 1 && mapping.reductionAxes.size() > 1)
      work.instructions += decodeInstructions * real(std::ssize(mapping.reductionAxes));
    for (const Access* load : termLoads_) {
      const bool across = !axes.empty() && load->dependsOn(axes.back());
      const bool along =
          !mapping.reductionAxes.empty() && load->dependsOn(mapping.reductionAxes.back());
      const int64_t run = along ? mapping.run : 1;
      const double points = distinctPoints(*load, mapping);
      const bool runIsVector =
          along && std::has_single_bit<uint64_t>(run) &&
          (isWeights(*load) ? mapping.readsAlongReduction() || !across
                            : isContiguous(*load, mapping.reductionAxes.back()));
      Work loads;
      if (across && mapping.width > 1)
        loads = transfer(*load, mapping.width, isWeights(*load) || isContiguous(*load, axes.back()),
                         spreads) *
                points;
      else if (mapping.loadsDown() && !isWeights(*load) && isContiguous(*load, axes.end()[-2]))
        loads = transfer(*load, mapping.height, true, spreads);
      else
        loads = transfer(*load, runIsVector ? run : 1, true, spreads) *
                (runIsVector ? points / real(run) : points);
      if (isPadded(*load))
        loads.instructions *= 1 + testInstructions / loadInstructions;
      if (byteWidth(bufferOf(*load).dtype) < 4)
        loads.instructions += points * real(across ? mapping.width : 1);
      work += loads;
    }
    return work;
  }

  /// How a warp's threads lie, nearest first.
  void spreadThreads(const Mapping& mapping, Spreads& spreads) const {
    spreads.clear();
    const auto deal = [&](std::span<const size_t> axes, int64_t most, int64_t last, int64_t next) {
      for (size_t back = 0; back < axes.size() && most > 1; ++back) {
        const int64_t step = back == 0 ? last : back == 1 ? next : 1;
        const size_t axis = axes[axes.size() - 1 - back];
        spreads.push_back({axis, std::min(most, ceilDiv(block_.extentOf(axis), step)), step});
        most = ceilDiv(most, spreads.back().threads);
      }
    };
    deal(mapping.reductionAxes, mapping.split, mapping.run, 1);
    deal(mapping.resultAxes, warpThreads / mapping.split, mapping.width, mapping.height);
  }

  void considerThreads(const Mapping& mapping) {
    const std::vector<size_t>& axes = mapping.resultAxes;
    const int64_t depth =
        mapping.reductionAxes.empty() ? 1 : block_.extentOf(mapping.reductionAxes.back());
    const int64_t words = ceilDiv(byteWidth(stage_.value.back().dtype), 4);
    // An odd height or run serves only to divide an axis.
    if (depth % mapping.run != 0 ||
        (!std::has_single_bit<uint64_t>(mapping.height) &&
         block_.extentOf(axes.end()[-2]) % mapping.height != 0) ||
        (mapping.run < depth && !std::has_single_bit<uint64_t>(mapping.run)) ||
        words * mapping.width * std::max(mapping.height, 2 * mapping.run) > mostAccumulators)
      return;
    int64_t items = mapping.split;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t each = i + 1 == axes.size()   ? mapping.width
                           : i + 2 == axes.size() ? mapping.height
                                                  : 1;
      items *= ceilDiv(block_.extentOf(axes[i]), each);
    }
    spreadThreads(mapping, spreads_);
    const double shuffles = std::log2(mapping.split),
                 results = real(mapping.width * mapping.height);
    Item item{.warps = ceilDiv(items, warpThreads),
              .passes = stage_.term.empty() ? 0 : ceilDiv(terms_ / mapping.run, mapping.split),
              .pass = threadPass(mapping, spreads_),
              .after = Work{2, 1} * (shuffles * results),
              .sums = real(words) * results};
    addEpilogue(item, mapping, mapping.width, mapping.height,
                mapping.height > 1 ? std::span(axes).last(2).first(1) : std::span<const size_t>(),
                spreads_);
    const double turns = stage_.orderedAxis ? real(block_.extentOf(*stage_.orderedAxis)) : 1;
    item.after = item.after * turns;
    item.after.instructions += decodeInstructions * real(std::ssize(axes) + 1) + results;
    if (stage_.term.empty() && item.fetched > fetchRegisters && mapping.height > 1)
      return;
    item.otherLatency = shuffles * shuffleLatency + (turns - 1) * globalLatency;
    consider(mapping, item);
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
    const int64_t run = std::gcd(paddedRun(depth), widestVector);
    const auto fragment = [&](const Access& load, size_t groupAxis) {
      const bool vector = run > 1 && (isWeights(load) || isContiguous(load, inner));
      const int64_t count = vector ? run : 1;
      const Spreads spreads = {{inner, 4, widestVector}, {groupAxis, 8, 1}};
      Work work = transfer(load, count, true, spreads);
      work.instructions += isPadded(load) ? 2 * testInstructions : count < widestVector ? 2 : 1;
      return work * real(widestVector / count);
    };
    const Work row = fragment(rows, rowAxes.back()), columnTile = fragment(columns, column);
    const int64_t others = points(mapping.resultAxes) / rowCount / columnCount;
    const double multiplying = real(tileRows * tileColumns * tileDepth) / (inBytes ? 2 : 1) /
                               machine_.gpu.tensorMultiplyAddsPerCycle;
    for (mapping.rowTiles = 1; mapping.rowTiles <= 4; mapping.rowTiles *= 2)
      for (mapping.columnTiles = 1; mapping.columnTiles <= 4; mapping.columnTiles *= 2) {
        const int64_t across = ceilDiv(columnCount, tileColumns * mapping.columnTiles);
        const int64_t width = 2 * mapping.columnTiles, height = 2 * mapping.rowTiles;
        Item tile{.passes = passes,
                  .pass = columnTile * real(mapping.columnTiles),
                  .sums = real(width * height)};
        tile.pass.instructions += multiplying * real(mapping.rowTiles * mapping.columnTiles);
        addEpilogue(tile, mapping, width, height, rowAxes,
                    {{column, 4, width}, {rowAxes.back(), 8, 1}});
        tile.after.instructions += 2 * decodeInstructions + tile.sums / 2;
        tile.before.instructions = decodeInstructions * real(3 + height * std::ssize(rowAxes));
        for (int64_t parts : std::set<int64_t>{1, 2, 3, 4, 8, across}) {
          Item item = tile;
          mapping.sweep = ceilDiv(across, parts);
          item.warps = others * ceilDiv(rowCount, tileRows * mapping.rowTiles) *
                       ceilDiv(across, mapping.sweep);
          if (mapping.sweep == 1)
            item.pass += row * real(height);
          else
            item.before += row * real(height * passes);
          if (parts <= across && item.before.registers <= sweepRegisters)
            consider(mapping, item);
        }
      }
    return true;
  }

  void consider(const Mapping& mapping, const Item& item) {
    const bool isMap = stage_.term.empty() && !stage_.orderedAxis;
    const int64_t rounds = ceilDiv(item.warps, threads_ / warpThreads);
    const double room =
        blocks_ == 1 && threads_ < residentThreads ? loneLoadRegisters : loadRegisters;
    const double fitting = room / std::max(isMap ? item.fetched : item.pass.registers, 4.0);
    const int64_t wanted =
        isMap ? (item.fetched > 0 && mapping.height == 1 ? std::min(rounds, mostItemsAtOnce) : 1)
              : std::max<int64_t>(item.passes, 1);
    const int64_t trips = ceilDiv(wanted, std::max<int64_t>(static_cast<int64_t>(fitting), 1));
    const int64_t unroll = mapping.sweep > 1 ? item.passes : ceilDiv(wanted, trips);
    const Fetch fetch = stage_.orderedAxis || item.fetched > fetchRegisters    ? Fetch::EachRow
                        : item.fetched > earlyFetchRegisters || item.sums > 32 ? Fetch::BeforeStores
                                                                               : Fetch::BeforeSums;
    const double registers =
        baseRegisters + item.sums + item.before.registers +
        (isMap ? item.fetched * real(unroll)
               : std::min(item.pass.registers * real(unroll), std::max(room, item.pass.registers)) +
                     (fetch == Fetch::BeforeSums ? item.fetched : 0));
    if (registers > registersPerMultiprocessor / real(std::max(threads_, residentThreads)) -
                        spareRegisters &&
        item.sums > 8)
      return;

    Work work = item.pass * real(item.passes);
    work += item.after;
    work = work * real(mapping.sweep);
    work += item.before;
    const auto isFar = [&](const Access* load) { return !isShared(*load); };
    const double waits = isMap ? (item.fetched > 0 ? 1 / real(unroll) : 0)
                               : real(mapping.sweep * ceilDiv(item.passes, unroll));
    const double wait =
        isMap || std::ranges::any_of(termLoads_, isFar) ? globalLatency : sharedLatency;
    const double late =
        !isMap && item.fetched > 0 && fetch != Fetch::BeforeSums ? real(mapping.sweep) : 0;
    const double code = item.before.instructions +
                        item.pass.instructions * real(isMap ? 0 : unroll) +
                        item.after.instructions * real(isMap ? unroll : 1);
    const double busy =
        real(item.warps) * std::max(work.instructions / schedulers, work.wavefronts);
    const double alone = waits * wait + late * globalLatency + item.otherLatency +
                         work.instructions * cyclesPerLoneInstruction;
    const double latency = barrierLatency + std::max(busy, real(rounds) * alone) +
                           code * cyclesPerNewInstruction / real(blocks_);
    const double together =
        std::min(real(blocks_), residentBlocks(machine_.gpu, threads_, registers));
    const double cost = latency / together + busy;
    if (cost < leastCost_) {
      leastCost_ = cost;
      best_ = mapping;
      best_.unroll = unroll;
      best_.fetch = fetch;
      best_.latency = latency;
      best_.busy = busy;
      best_.registers = registers;
    }
  }

  const BlockStage& block_;
  const Stage& stage_;
  int64_t threads_;
  const Machine& machine_;
  int64_t terms_;
  int64_t blocks_ = 1; ///< For each multiprocessor.
  double leastCost_ = HUGE_VAL;
  std::vector<const Access*> termLoads_, valueAccesses_;
  Spreads spreads_; ///< Kept for its memory.
  Mapping base_, best_;
};

} // namespace

Mapping chooseMapping(const Program& program, const BlockStage& block,
                      const std::set<size_t>& shared, int64_t threads, const Machine& machine) {
  return MappingSearch(program, block, shared, threads, machine).run();
}

} // namespace graft::cuda
