#include "codegen/plan/register_tile.h"

#include "codegen/plan/level_tables.h"
#include "codegen/plan/words.h"

#include <cmath>
#include <numeric>

namespace graft {
namespace {

// A core that issues two multiply-adds and two loads a cycle describes every target well enough to
// rank tiles: what matters is the ratio of loads to arithmetic, and hiding the latency.
constexpr double operationsPerCycle = 2, loadsPerCycle = 2, latencyCycles = 4;
/// Of the shorter of the two streams, the part that does not hide behind the longer.
constexpr double exposedShare = 0.12;
constexpr double loopCycles = 0.5, tileCycles = 6;
/// Windows up to this long are unrolled, so that their padding is known when compiling.
constexpr int64_t longestUnrolledWindow = 16;
constexpr int64_t mostBorderPoints = 16;
/// Bounds the code for one tile's results, in vector instructions.
constexpr double largestEpilogue = 420, mostScatteredStores = 200;
/// Bounds the code for a stage's reduction, in terms, and with it the time to compile.
constexpr int64_t mostUnrolledTerms = 1000;

double overlapped(double a, double b) { return std::max(a, b) + exposedShare * std::min(a, b); }

double storeCount(int64_t stride, int64_t lanes) {
  return stride == 1 ? 1 : 2 * static_cast<double>(lanes);
}

/// How many instructions load a vector whose lanes are `stride` apart.
double loadCount(int64_t stride, int64_t lanes) {
  if (stride == 0 || stride == 1 || lanes == 1)
    return 1;
  return stride == 2 ? 3 : 2 * static_cast<double>(lanes);
}

class TileSearch {
public:
  TileSearch(const Program& program, const Stage& stage, const VectorForm& form, const Box& box,
             const Variant& variant)
      : program_(program), stage_(stage), form_(form), box_(box), variant_(variant),
        split_(form.splitFor(variant)), epilogueOperations_(operationCount(stage.value, variant)) {
    for (size_t axis = 0; axis < stage.axes.size(); ++axis)
      steps_.push_back(ceilDiv(box.extents[axis], form.widthAlong(axis, variant)));
    for (const Operation& operation : stage.term)
      if (operation.kind == Operation::Kind::Load)
        termLoads_.push_back({&operation.access, termLoadCount(operation.access)});
    best_.sharesFactors =
        stage.isContraction() && form.axis &&
        termLoads_[0].access->dependsOn(*form.axis) != termLoads_[1].access->dependsOn(*form.axis);
    orderLoops();
    findInterleaving();
    findAlignments();
  }

  RegisterTile run() {
    if (form_.axis && form_.widthAlong(*form_.axis, variant_) > 1 && !canUnroll(*form_.axis))
      return best_;
    std::vector<size_t> others;
    for (size_t axis : best_.resultLoops)
      if (axis != form_.axis && canUnroll(axis))
        others.insert(others.begin(), axis);

    Ints unroll(stage_.axes.size(), 1);
    if (best_.interleaved && stage_.term.empty()) {
      unroll[*best_.interleaved] =
          std::min(steps_[*best_.interleaved], stride(stage_.target, form_.axis));
      others.clear();
    }
    tryEach(form_.axis, unroll, [&] {
      consider(unroll);
      for (size_t first : stage_.term.empty() ? std::vector<size_t>{} : others)
        tryEach(first, unroll, [&] {
          consider(unroll);
          // Short rows are taken several at a time. Two guarded axes would give nine kinds of tile.
          for (size_t second : others)
            if (second != first && unroll[first] == steps_[first] && !stage_.isGuarded(second))
              tryEach(second, unroll, [&] { consider(unroll); });
        });
    });
    return best_;
  }

private:
  struct TermLoad {
    const Access* access;
    double count; ///< Instructions for one vector.
  };

  int64_t stride(const Access& access, std::optional<size_t> axis) const {
    return axis ? strideAlong(program_.buffers[access.buffer], access, *axis) : 0;
  }

  /// For one vector of products.
  double productInstructions() const {
    if (form_.inWord == 1)
      return isByte(stage_.term[0].dtype) ? 4 : 1;
    const double each =
        variant_.hasDotProduct(stage_.term[0].dtype) ? 1 : static_cast<double>(form_.inWord);
    if (!best_.slidesOverWords)
      return each;
    const size_t window = *form_.reductionAxis;
    return each * static_cast<double>(box_.extents[window] + form_.inWord - 1) /
           static_cast<double>(form_.inWord * steps_[window]);
  }

  /// From one lane to the next. Positions that differ between the lanes are as bad as any stride.
  int64_t laneStride(const Expression& expression, const Access& access,
                     std::optional<size_t> axis) const {
    const bool scatters = axis && (lookupVaries(expression, access, *axis) ||
                                   movesInWords(program_.buffers[access.buffer], access, *axis));
    return scatters ? maxElements : stride(access, axis);
  }

  double termLoadCount(const Access& load) const {
    const int64_t lanes = form_.lanes(variant_);
    if (form_.inWord > 1 || isPacked(program_, stage_, load, form_))
      return 1;
    if (split_ == 1)
      return loadCount(laneStride(stage_.term, load, form_.axis), lanes);
    if (split_ == lanes)
      return loadCount(laneStride(stage_.term, load, form_.reductionAxis), lanes);
    return 1;
  }

  void orderLoops() {
    const auto byFallingStride = [&](std::vector<size_t> axes, const Access& access) {
      std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) {
        return std::abs(axis == stage_.orderedAxis
                            ? strideOfLookup(program_.buffers[access.buffer], access)
                            : stride(access, axis));
      });
      return axes;
    };
    best_.resultLoops = byFallingStride(stage_.axesThat(false), stage_.target);
    // One panel of the vector operand stays in the cache while the other operand goes by.
    if (best_.sharesFactors) {
      const Access& panel =
          *termLoads_[termLoads_[0].access->dependsOn(*form_.axis) ? 0 : 1].access;
      std::ranges::stable_partition(best_.resultLoops,
                                    [&](size_t axis) { return panel.dependsOn(axis); });
    }
    best_.reductionLoops = reductionOrder(program_, stage_, form_);
  }

  void findInterleaving() {
    const int64_t spacing = stride(stage_.target, form_.axis);
    if (stage_.target.lookup || spacing < 2 || spacing > 4)
      return;
    const Buffer& target = program_.buffers[stage_.target.buffer];
    const std::optional<size_t> row = dimensionInWords(target);
    for (size_t axis : best_.resultLoops)
      if (canUnroll(axis) && stride(stage_.target, axis) == 1 &&
          (row ? stage_.target.index[*row] == Affine::variable(axis) &&
                     target.dimensions[*row].period == spacing
               : stage_.term.empty() && box_.extents[axis] == spacing))
        best_.interleaved = axis;
  }

  /// Each tile must start at the same place in a word.
  void findAlignments() {
    alignments_.assign(stage_.axes.size(), 1);
    if (best_.interleaved)
      alignments_[*best_.interleaved] = stride(stage_.target, form_.axis);
    for (const TermLoad& load : std::span(termLoads_).first(form_.inWord > 1 ? 1 : 0))
      for (const auto [axis, factor] :
           axesInWords(program_.buffers[load.access->buffer], *load.access))
        if (!stage_.axes[axis].reduces) {
          best_.slidesOverWords = true;
          alignments_[axis] =
              std::lcm(alignments_[axis], form_.inWord / std::gcd(factor, form_.inWord));
        }
  }

  /// Words must be aligned, and meet the padding in ways that are known when compiling.
  bool suitsWords(const RegisterTile& tile) const {
    for (size_t axis : tile.resultLoops)
      if (tile.unroll[axis] % alignments_[axis] != 0 && tile.unroll[axis] < steps_[axis])
        return false;
    if (form_.inWord == 1)
      return true;
    const size_t terms = *form_.reductionAxis;
    const auto isSettled = [&](const Guard& guard) {
      return guard.index.factorOf(terms) == 0 ||
             std::ranges::any_of(guard.index.terms(), [&](const Affine::Term& term) {
               return !stage_.axes[term.variable].reduces && tile.unroll[term.variable] > 1;
             });
    };
    return std::ranges::all_of(stage_.guards, isSettled) &&
           (tile.unroll[terms] == steps_[terms] ||
            (!tile.slidesOverWords && !stage_.isGuarded(terms)));
  }

  /// Unrolled points each meet the padding in their own way, which must be known when compiling.
  bool canUnroll(size_t axis) const {
    return axis != box_.dynamicAxis && std::ranges::all_of(stage_.guards, [&](const Guard& guard) {
             const int64_t factor = std::abs(guard.index.factorOf(axis));
             if (factor == 0)
               return true;
             const Interval range = stage_.rangeOf(guard.index);
             const auto isKnown = [&](const Affine::Term& term) {
               const Axis& other = stage_.axes[term.variable];
               return term.variable == axis ||
                      (other.reduces && box_.extents[term.variable] == other.extent &&
                       std::min(other.extent, stage_.axes[axis].extent) <= longestUnrolledWindow);
             };
             return box_.extents[axis] == stage_.axes[axis].extent &&
                    std::max(-range.low, range.high + 1 - guard.extent) <=
                        mostBorderPoints * factor &&
                    std::ranges::all_of(guard.index.terms(), isKnown);
           });
  }

  /// Calls `visit` for each unrolling of an axis that divides it about evenly.
  template <typename Visit>
  void tryEach(std::optional<size_t> axis, Ints& unroll, Visit visit) const {
    if (!axis || !canUnroll(*axis))
      return visit();
    const int64_t steps = steps_[*axis], held = accumulators(unroll);
    for (int64_t count = 1; count <= steps && count * held < variant_.registers; ++count)
      if (std::min(roundUp(ceilDiv(steps, ceilDiv(steps, count)), alignments_[*axis]), steps) ==
          count) {
        unroll[*axis] = count;
        visit();
      }
    unroll[*axis] = 1;
  }

  int64_t accumulators(const Ints& unroll) const {
    int64_t count = 1;
    for (size_t axis : best_.resultLoops)
      count *= unroll[axis];
    return count;
  }

  /// How many different vectors an access touches in one pass of the innermost loop.
  int64_t distinct(const Access& access, const Ints& counts) const {
    int64_t total = 1;
    for (const Affine& index : access.index) {
      int64_t combinations = 1, span = 1;
      for (const Affine::Term& term : index.terms()) {
        combinations *= counts[term.variable];
        span += std::abs(term.factor) * (counts[term.variable] - 1) *
                form_.widthAlong(term.variable, variant_);
      }
      total *= std::min(combinations, span);
    }
    return total;
  }

  /// The innermost reduction is part of straight-line code if it is a window, or feeds lanes.
  void unrollReductions(RegisterTile& tile) const {
    constexpr int64_t shortLoop = 7, slidingPoints = 4, fewSums = 4;
    for (const Guard& guard : stage_.guards) {
      const auto isSpread = [&](const Affine::Term& term) {
        return !stage_.axes[term.variable].reduces &&
               tile.unroll[term.variable] * form_.widthAlong(term.variable, variant_) > 1;
      };
      const auto spread = std::ranges::find_if(guard.index.terms(), isSpread);
      if (spread == guard.index.terms().end())
        continue;
      const int64_t longest =
          std::clamp(stage_.axes[spread->variable].extent, shortLoop, longestUnrolledWindow);
      // In a weight's gradient it is the taps that are spread, and the sum that is long. Its
      // borders are peeled, and a few points at a time share their loads.
      for (const auto [axis, factor] : guard.index.terms())
        if (stage_.axes[axis].reduces && steps_[axis] <= longest)
          tile.unroll[axis] = steps_[axis];
        else if (stage_.axes[axis].reduces && axis == tile.reductionLoops.back() &&
                 !tile.sharesFactors)
          tile.unroll[axis] = slidingPoints;
    }
    if (tile.reductionLoops.empty())
      return;
    const size_t inner = tile.reductionLoops.back();
    if (tile.unroll[inner] > 1 || split_ > 1)
      return;
    const auto feedsLanes = [&](const TermLoad& load) {
      return !load.access->dependsOn(*form_.axis) && stride(*load.access, inner) == 1;
    };
    tile.byLane = variant_.multipliesByLane() && best_.sharesFactors && !stage_.isGuarded(inner) &&
                  steps_[inner] >= variant_.lanes() && std::ranges::any_of(termLoads_, feedsLanes);
    if (tile.byLane)
      tile.unroll[inner] = variant_.lanes();
    else if (steps_[inner] <= shortLoop && !best_.sharesFactors)
      tile.unroll[inner] = steps_[inner];
    else if (sumsInPairs(stage_) && accumulators(tile.unroll) <= fewSums)
      tile.unroll[inner] = slidingPoints;
  }

  /// The vectors that one tap of an outer, unrolled reduction loads, and the next one reads again.
  int64_t keptBetweenTaps(const RegisterTile& tile) const {
    int64_t kept = 0;
    for (size_t axis : tile.reductionLoops) {
      if (axis == tile.reductionLoops.back() || tile.unroll[axis] == 1)
        continue;
      Ints oneTap = tile.unroll;
      oneTap[axis] = 1;
      for (const TermLoad& load : termLoads_)
        if (const int64_t each = distinct(*load.access, oneTap);
            distinct(*load.access, tile.unroll) < each * tile.unroll[axis])
          kept = std::max(kept, each);
    }
    return kept;
  }

  /// `counts` has the innermost reduction's unrolling, and 1 for the other reductions.
  int64_t registersFor(const RegisterTile& tile, Ints counts) const {
    const int64_t words = ceilDiv(byteWidth(stage_.value.back().dtype), 4);
    int64_t taps = 1;
    if (!tile.reductionLoops.empty())
      taps = std::exchange(counts[tile.reductionLoops.back()], 1);
    int64_t operands = 2 * taps;
    if (stage_.isContraction()) {
      const int64_t a = distinct(*termLoads_[0].access, counts),
                    b = distinct(*termLoads_[1].access, counts);
      if (tile.byLane)
        operands = a + b + 1;
      else if (taps > 1 && tile.sharesFactors)
        operands = taps * (counts[*form_.axis] + 1) +
                   (variant_.has(GraftNeon) ? variant_.registers / 4 : 0);
      else if (std::max(a, b) < accumulators(counts))
        operands = taps * (std::min(a, b) + 1);
      if (tile.sharesFactors && taps > 1 && taps == steps_[tile.reductionLoops.back()])
        operands = std::max(operands, keptBetweenTaps(tile));
      if (tile.slidesOverWords)
        operands = 2 * form_.inWord + 2;
      // Without the instruction, each word is first taken apart.
      if (form_.inWord > 1 && !variant_.hasDotProduct(stage_.term[0].dtype))
        operands = tile.byLane ? operands + std::min(a, b) + 3 : 2 * operands + 1;
      // For ARM, LLVM loads a window's operands early and in pairs, and would spill the sums.
      if (variant_.has(GraftNeon) && taps > 1 && !tile.sharesFactors)
        operands = std::max(operands, variant_.registers / 2 + taps - 1);
    } else if (variant_.has(GraftNeon) && operationCount(stage_.term) > 2) {
      // It interleaves the terms of all the sums too, when those take several steps.
      operands = 2 * taps * accumulators(counts) + std::ssize(stage_.term) / 3;
    }
    return words * (accumulators(counts) + operands);
  }

  /// For one vector of results.
  double scatteredStores() const {
    if (!form_.axis || best_.interleaved || stride(stage_.target, form_.axis) == 1)
      return 0;
    return static_cast<double>(std::min(variant_.lanes(), box_.extents[*form_.axis]));
  }

  /// Each tile that meets the padding is a copy of the code.
  int64_t unrolledTerms(const RegisterTile& tile) const {
    int64_t terms = elementCount(tile.unroll);
    for (const Guard& guard : stage_.guards)
      for (auto [axis, factor] : guard.index.terms()) {
        const int64_t width = tile.unroll[axis] * form_.widthAlong(axis, variant_);
        if (stage_.axes[axis].reduces || width == 1)
          continue;
        const Interval range = stage_.rangeOf(guard.index);
        for (const auto [other, step] : guard.index.terms())
          if (stage_.axes[other].reduces && tile.unroll[other] < steps_[other])
            terms *= 2 + std::max<int64_t>(range.high - range.low + 1 - guard.extent, 0) /
                             (std::abs(step) * tile.unroll[other]);
        const auto tilesOver = [&, reach = width * std::abs(factor)](int64_t padding) {
          return ceilDiv(std::max<int64_t>(padding, 0), reach);
        };
        terms *= std::min(ceilDiv(box_.extents[axis], width),
                          tilesOver(-range.low) + 1 + tilesOver(range.high + 1 - guard.extent));
      }
    return terms;
  }

  double cyclesOfOneTile(const RegisterTile& tile, const Ints& counts) const {
    const auto held = static_cast<double>(accumulators(counts));
    double cycles = tileCycles;
    if (!stage_.term.empty()) {
      double passes = 1, depth = 1, loads = 0;
      for (size_t axis : tile.reductionLoops) {
        passes *= static_cast<double>(steps_[axis]) / static_cast<double>(counts[axis]);
        depth *= static_cast<double>(counts[axis]);
      }
      for (const TermLoad& load : termLoads_)
        loads += static_cast<double>(distinct(*load.access, counts)) * load.count /
                 (tile.byLane && !load.access->dependsOn(*form_.axis) ? depth : 1);
      const double work =
          stage_.isContraction() ? productInstructions() : 1 + operationCount(stage_.term);
      cycles += passes * (loopCycles + std::max((sumsInPairs(stage_) ? 1 : depth) * latencyCycles,
                                                overlapped(held * depth * work / operationsPerCycle,
                                                           loads / loadsPerCycle)));
    }
    // Two shuffles and an addition join each pair of split accumulators.
    const double results = std::ceil(held / static_cast<double>(split_));
    const double joins = split_ == 1 ? 0 : 3 * std::max(held - results, std::log2(split_));
    const int64_t lanes =
        form_.axis ? std::min(variant_.lanes(), counts[*form_.axis] * variant_.lanes() / split_)
                   : 1;
    double accesses =
        tile.interleaved
            ? 2
            : 2 * storeCount(laneStride(stage_.value, stage_.target, form_.axis), lanes);
    for (const Operation& operation : stage_.value)
      if (operation.kind == Operation::Kind::Load)
        accesses += loadCount(laneStride(stage_.value, operation.access, form_.axis), lanes);
    const double vectors = resultVectors(counts);
    cycles +=
        std::max(0.0, vectors + epilogueRegisters() - static_cast<double>(variant_.registers));
    return cycles + overlapped((joins + vectors * epilogueOperations_) / operationsPerCycle,
                               vectors * accesses / loadsPerCycle);
  }

  /// For its numbers, its operands and their intermediate results. Sums that do not fit beside them
  /// are spilled.
  double epilogueRegisters() const {
    const auto held = std::ranges::count_if(stage_.value, [](const Operation& operation) {
      return operation.kind == Operation::Kind::Load || operation.kind == Operation::Kind::Literal;
    });
    constexpr int64_t few = 6;
    return held > few ? 2 * static_cast<double>(held) : 0;
  }

  double resultVectors(const Ints& counts) const {
    const int64_t along = form_.axis ? counts[*form_.axis] : 1;
    const int64_t vectors = accumulators(counts) / along * ceilDiv(along, split_);
    return static_cast<double>(vectors);
  }

  /// Over the whole tiles and the remainders of the result's axes from `level` inwards.
  double cyclesFrom(size_t level, const RegisterTile& tile, Ints& counts) const {
    if (level == tile.resultLoops.size())
      return cyclesOfOneTile(tile, counts);
    const size_t axis = tile.resultLoops[level];
    const int64_t whole = steps_[axis] / tile.unroll[axis], left = steps_[axis] % tile.unroll[axis];
    double cycles = static_cast<double>(whole) * cyclesFrom(level + 1, tile, counts);
    if (left > 0) {
      counts[axis] = left;
      cycles += cyclesFrom(level + 1, tile, counts);
      counts[axis] = tile.unroll[axis];
    }
    return cycles;
  }

  /// A layer on one vector waits for its weights, and each sum reads a stream of its own. Many
  /// streams evict each other's lines before they are used.
  int64_t mostAccumulators() const {
    constexpr int64_t fewStreams = 4, largeBytes = 256 << 10;
    const auto isLarge = [&](const TermLoad& load) {
      return program_.buffers[load.access->buffer].bytes() >= largeBytes;
    };
    return stage_.isContraction() && best_.resultLoops.size() == 1 &&
                   std::ranges::any_of(termLoads_, isLarge)
               ? fewStreams
               : variant_.registers;
  }

  void consider(const Ints& unroll) {
    RegisterTile tile = best_;
    tile.unroll = unroll;
    tile.byLane = false;
    unrollReductions(tile);
    if (!suitsWords(tile))
      return;
    Ints counts = tile.unroll;
    for (size_t axis : tile.reductionLoops)
      if (axis != tile.reductionLoops.back())
        counts[axis] = 1;
    constexpr int64_t widestMap = 4;
    const int64_t held = accumulators(counts);
    const bool fits =
        held <= mostAccumulators() && registersFor(tile, counts) <= variant_.registers &&
        resultVectors(counts) * epilogueOperations_ <= largestEpilogue &&
        resultVectors(counts) * scatteredStores() <= mostScatteredStores &&
        unrolledTerms(tile) <= mostUnrolledTerms && (!stage_.term.empty() || held <= widestMap);
    if (!fits && std::isfinite(best_.cycles))
      return;
    // Of two tiles that are as fast, the smaller is less code.
    tile.cycles = cyclesFrom(0, tile, counts) * (1 + 1e-4 * static_cast<double>(held));
    if (tile.cycles < best_.cycles)
      best_ = tile;
  }

  const Program& program_;
  const Stage& stage_;
  const VectorForm& form_;
  const Box& box_;
  const Variant& variant_;
  int64_t split_;
  double epilogueOperations_;
  Ints steps_; ///< Of each axis, in vectors or points.
  Ints alignments_;
  std::vector<TermLoad> termLoads_;
  RegisterTile best_{.cycles = HUGE_VAL};
};

} // namespace

bool sumsInPairs(const Stage& stage) {
  return !stage.term.empty() && !stage.isContraction() && stage.guards.empty();
}

Box Box::whole(const Stage& stage) {
  Box box;
  for (const Axis& axis : stage.axes)
    box.extents.push_back(axis.extent);
  return box;
}

RegisterTile chooseRegisterTile(const Program& program, const Stage& stage, const VectorForm& form,
                                const Box& box, const Variant& variant) {
  return TileSearch(program, stage, form, box, variant).run();
}

} // namespace graft
