#include "codegen/plan/nest_search.h"

#include "codegen/plan/plan.h"
#include "codegen/plan/sharing.h"
#include "codegen/plan/words.h"

#include <cmath>
#include <map>
#include <set>

namespace graft {
namespace {

// Cycles for each byte that comes from the second-level cache or from beyond it, less what hides
// behind arithmetic.
constexpr double level2Cycles = 1.0 / 96, level3Cycles = 1.0 / 24;
/// The same for a byte that one nest hands to the next, which may be on another core.
constexpr double sharedCycles = 1.0 / 32;
/// For the prefetchers to find each new run of neighbouring bytes.
constexpr double runCycles = 12;
constexpr double barrierCycles = 400, stageCycles = 25;
/// For a byte that one thread takes from another, where the two share no cache.
constexpr double crossingCycles = 0.4;
/// How much the cycles that several threads lose count, against the time on one.
constexpr double threadsWeight = 0.38;

/// 0 below `low`, 1 above `high`.
double ramp(double value, double low, double high) {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

/// How many bytes lie end to end in what an access covers over `extents`.
double contiguousBytes(const Buffer& buffer, const Access& access, const Ints& extents) {
  if (buffer.packed)
    return static_cast<double>(buffer.bytes());
  int64_t run = buffer.elements;
  for (size_t d = 0; d < access.index.size(); ++d) {
    const Interval range =
        access.index[d].range([&](size_t axis) { return Interval{0, extents[axis] - 1}; });
    if (const int64_t count = range.high - range.low + 1; count < buffer.dimensions[d].extent)
      run = std::min(run, count * buffer.dimensions[d].stride);
  }
  return static_cast<double>(run * byteWidth(buffer.dtype));
}

class NestSearch {
public:
  NestSearch(const Program& program, const std::vector<VectorForm>& forms, const Target& target)
      : program_(program), forms_(forms), target_(target), variant_(target.variants.front()) {}

  NestChoice best(size_t first, size_t end) {
    best_ = {first, end, {}, HUGE_VAL};
    private_ = privateBuffers(program_, first, end);
    const Tileable tileable(program_, stages(), Tileable::Joins::Any);
    std::vector<std::vector<TiledDimension>> cuts;
    for (size_t dimension = 0; dimension < tileable.dimensions(); ++dimension)
      cuts.push_back(cutsOf(tileable, dimension));

    // Leading dimensions, such as the batch, go one by one. Up to two others are cut into blocks.
    std::vector<TiledDimension> leading;
    for (size_t next = 0;; ++next) {
      consider(leading);
      for (size_t a = next; a < cuts.size(); ++a)
        for (const TiledDimension& rows : cuts[a]) {
          consider(leading, {&rows});
          for (size_t b = a + 1; b < cuts.size(); ++b)
            for (const TiledDimension& columns : cuts[b])
              consider(leading, {&columns, &rows});
        }
      if (next == cuts.size() || cuts[next].empty() || cuts[next][0].spans.back().step != 1 ||
          slides(cuts[next][0]))
        return best_;
      leading.push_back(cuts[next][0]);
    }
  }

private:
  std::span<const Stage> stages() const {
    return std::span(program_.stages).subspan(best_.first, best_.end - best_.first);
  }
  const Stage& stageAt(size_t number) const { return program_.stages[best_.first + number]; }

  static bool slides(const TiledDimension& dimension) {
    return std::ranges::any_of(dimension.spans, &Span::slides);
  }

  /// Tiles hold whole vectors and whole rows of words, and no two threads store the same element.
  bool isAllowed(const TiledDimension& dimension) const {
    for (size_t number = 0; number < dimension.spans.size(); ++number) {
      const Span& span = dimension.spans[number];
      const size_t buffer = stageAt(number).target.buffer;
      if (span.step % forms_[best_.first + number].widthAlong(span.axis, variant_) != 0 ||
          (span.slides() && !private_.contains(buffer)))
        return false;
      for (const Access* access : stageAt(number).accesses())
        if (const Buffer& touched = program_.buffers[access->buffer];
            (!touched.packed || access == &stageAt(number).target) &&
            movesInWords(touched, *access, span.axis))
          return false;
    }
    return true;
  }

  /// By rising step.
  std::vector<TiledDimension> cutsOf(const Tileable& tileable, size_t dimension) const {
    const int64_t extent = tileable.extentOf(dimension), lanes = variant_.lanes();
    std::set<int64_t> steps = {1, 2, 3, 4, 6, 7, 8, 14, 28, 56};
    for (int64_t vectors : {1, 2, 3, 4, 6, 8, 12, 16})
      steps.insert(vectors * lanes);
    for (int64_t parts : {2, 4, 8})
      steps.insert({ceilDiv(extent, parts), roundUp(ceilDiv(extent, parts), lanes)});
    std::vector<TiledDimension> cuts;
    for (int64_t step : steps)
      if (step < extent)
        if (const auto cut = tileable.cut(dimension, step); cut && isAllowed(*cut))
          cuts.push_back(*cut);
    return cuts;
  }

  double boxCycles(size_t number, const Box& box) {
    const size_t stage = best_.first + number;
    const auto [known, isNew] = boxCycles_.try_emplace({stage, box});
    if (isNew)
      known->second =
          stageCycles +
          chooseRegisterTile(program_, program_.stages[stage], forms_[stage], box, variant_).cycles;
    return known->second;
  }

  /// Over the whole tiles and the last one of each dimension from `level` inwards.
  double computeCycles(size_t number, Box box, std::span<const TiledDimension> tiling) {
    if (tiling.empty())
      return boxCycles(number, box);
    const Span& span = tiling[0].spans[number];
    const int64_t extent = stageAt(number).axes[span.axis].extent;
    const double whole = computeCycles(number, box, tiling.subspan(1));
    const int64_t count = extent / span.step;
    if (span.slides() || extent % span.step == 0)
      return whole * static_cast<double>(extent) / static_cast<double>(span.step);
    // A ragged last tile is a second copy of the code.
    constexpr double codePenalty = 1.015;
    box.extents[span.axis] = extent % span.step;
    return codePenalty *
           (whole * static_cast<double>(count) + computeCycles(number, box, tiling.subspan(1)));
  }

  /// For each byte that is used again after `distance` others.
  double missCycles(double distance) const {
    const auto level1 = static_cast<double>(target_.level1CacheBytes);
    const auto level2 = static_cast<double>(target_.level2CacheBytes);
    return level2Cycles * ramp(distance, 0.6 * level1, 1.4 * level1) +
           level3Cycles * (ramp(distance, 0.5 * level2, 1.5 * level2) +
                           ramp(distance, 1.5 * level2, 16 * level2));
  }

  double memoryCycles(const std::vector<TiledDimension>& tiling, double tiles) const {
    struct Use {
      double perTile = 0, inAll = 0, passes = 0, run = 1;
      bool movesWithInnermost = false;
    };
    std::map<size_t, Use> uses;
    for (size_t number = 0; number < best_.end - best_.first; ++number) {
      const Stage& stage = stageAt(number);
      const Box box = boxOf(stage, number, tiling), whole = Box::whole(stage);
      for (const Access* access : stage.accesses()) {
        Use& use = uses[access->buffer];
        const Buffer& buffer = program_.buffers[access->buffer];
        use.perTile = std::max(use.perTile,
                               bytesTouched(buffer, stage, *access, box.extents, variant_.lanes()));
        use.inAll = std::max(use.inAll,
                             bytesTouched(buffer, stage, *access, whole.extents, variant_.lanes()));
        use.passes += 1;
        use.run = std::max(use.run, contiguousBytes(buffer, *access, box.extents));
        use.movesWithInnermost |=
            !tiling.empty() && access->dependsOn(tiling.back().spans[number].axis);
      }
    }
    std::set<size_t> streamed;
    for (const Stream& stream :
         findStreams(program_, stages(), tiling, target_.level2CacheBytes, private_))
      streamed.insert(stream.buffer);
    double workingSet = 0, cycles = 0;
    // A tile of a large buffer shares the cache with the next one, which is being fetched.
    for (const auto& [buffer, use] : uses)
      workingSet +=
          use.perTile *
          (!private_.contains(buffer) && use.inAll >= static_cast<double>(target_.level2CacheBytes)
               ? 2
               : 1);
    for (const auto& [buffer, use] : uses) {
      if (private_.contains(buffer)) {
        // The small extra charge keeps the workspace down.
        cycles += use.passes * use.inAll * missCycles(workingSet) + use.perTile / 1024;
        continue;
      }
      if (program_.buffers[buffer].place == Buffer::Place::Temporary)
        cycles += use.inAll * sharedCycles;
      cycles +=
          runCycles * use.inAll / use.run + (use.passes - 1) * use.inAll * missCycles(workingSet);
      const double again = std::max(0.0, use.perTile * tiles - use.inAll);
      cycles +=
          use.inAll * std::max(level2Cycles, missCycles(2 * use.inAll)) *
              (streamed.contains(buffer) ? 0.5 : 1) +
          again * missCycles(use.movesWithInnermost && tiling.size() > 1 ? workingSet + use.inAll
                                                                         : workingSet);
    }
    return cycles;
  }

  /// `restartCycles` are for the rows of windows that two neighbouring threads both compute.
  double cyclesLostOnThreads(const std::vector<TiledDimension>& tiling, int64_t strips,
                             double cycles, double restartCycles) const {
    // Sharing out a task is only worth it if the task outlasts a barrier.
    const double shared = std::max(0.0, cycles - 8 * barrierCycles);
    const size_t last = stages().size() - 1;
    double lost = 0, likelihoods = 0;
    for (auto [threads, likelihood] : {std::pair(2, 1.0), {4, 1.0}, {8, 0.25}}) {
      if (threads / 2 >= target_.processors)
        break;
      const double idle = largestShare(stageAt(last), last, tiling, strips, threads) * threads - 1;
      lost += likelihood *
              (shared * idle +
               restartCycles * static_cast<double>(std::min<int64_t>(threads, strips) - 1) +
               barrierCycles * threads);
      likelihoods += likelihood;
    }
    return lost / likelihoods +
           crossingCycles * bytesCrossingCores(program_, stages(), tiling, private_);
  }

  void consider(std::vector<TiledDimension> tiling,
                std::initializer_list<const TiledDimension*> more = {}) {
    for (const TiledDimension* dimension : more)
      tiling.push_back(*dimension);
    double tiles = 1, cycles = 0;
    for (const TiledDimension& dimension : tiling) {
      if (&dimension != &tiling.back() && slides(dimension))
        return;
      tiles *= static_cast<double>(dimension.tiles);
    }
    double restartCycles = 0;
    for (size_t number = 0; number < best_.end - best_.first && cycles < best_.cycles; ++number) {
      const Stage& stage = stageAt(number);
      const double stageTotal = computeCycles(number, boxOf(stage, number, tiling), tiling);
      cycles += stageTotal;
      if (tiling.size() == 1) {
        const Span& span = tiling[0].spans[number];
        restartCycles += stageTotal * static_cast<double>(span.ahead + span.behind) /
                         static_cast<double>(stage.axes[span.axis].extent);
      }
    }
    if (cycles >= best_.cycles)
      return;
    cycles += memoryCycles(tiling, tiles);
    int64_t strips = tiling.empty() ? 1 : tiling[stripLevelOf(tiling)].tiles;
    if (const int64_t partialBytes = partialBytesOf(stages(), tiling); partialBytes > 0) {
      strips = stripsFor(tiling, partialBytes);
      cycles += barrierCycles + 2 * static_cast<double>(strips * partialBytes) * sharedCycles;
    }
    if (cycles >= best_.cycles)
      return;
    cycles +=
        barrierCycles + threadsWeight * cyclesLostOnThreads(tiling, strips, cycles, restartCycles);
    if (cycles < best_.cycles)
      best_ = {best_.first, best_.end, std::move(tiling), cycles};
  }

  const Program& program_;
  const std::vector<VectorForm>& forms_;
  const Target& target_;
  const Variant& variant_;
  std::map<std::pair<size_t, Box>, double> boxCycles_;
  std::set<size_t> private_;
  NestChoice best_{};
};

} // namespace

std::vector<NestChoice> chooseNests(const Program& program, const std::vector<VectorForm>& forms,
                                    const Target& target) {
  NestSearch search(program, forms, target);
  return partition(program.stages.size(),
                   [&](size_t first, size_t end) { return search.best(first, end); });
}

} // namespace graft
