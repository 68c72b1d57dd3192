#include "codegen/cuda/launch_search.h"

#include "codegen/cuda/mapping_search.h"
#include "codegen/cuda/online_softmax.h"
#include "codegen/cuda/weight_packing.h"
#include "codegen/stages/indices.h"

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace graft::cuda {
namespace {

constexpr int64_t usualThreads = 256, mostThreads = 512;
constexpr double blockStartCycles = 100, lastBlockCycles = 3000;
/// From the second-level cache: to one multiprocessor, and to all of them against device memory.
constexpr double cacheBytesPerCycle = 48, cacheOverMemory = 2.5;
/// Far more than any real choice costs, but finite, so that the search can climb out.
constexpr double forbidden = 1e15;

using Tiling = std::vector<TiledDimension>;

class LaunchSearch {
public:
  LaunchSearch(const Program& program, const Machine& machine, const Run& run, size_t first,
               size_t end)
      : program_(program), machine_(machine), run_(run), first_(first), end_(end) {}

  /// Changes two dimensions at a time until nothing improves.
  NestChoice best() {
    const Tileable tileable(program_, std::span(program_.stages).subspan(first_, end_ - first_));
    for (size_t dimension = 0; dimension < tileable.dimensions(); ++dimension)
      cuts_.push_back(cutsOf(tileable, dimension));
    // Small tiles are the likeliest to fit in shared memory.
    std::vector<size_t> picks;
    for (const auto& cuts : cuts_)
      picks.push_back(std::min<size_t>(picks.empty() ? 1 : 3, cuts.size() - 1));
    double least = cycles(tilingOf(picks), usualThreads);
    for (bool improved = true; std::exchange(improved, false);)
      for (size_t a = 0; a < cuts_.size(); ++a)
        for (size_t b = std::min(a + 1, cuts_.size() - 1); b < cuts_.size(); ++b)
          forEachIndex(
              {std::ssize(cuts_[a]), a == b ? 1 : std::ssize(cuts_[b])}, [&](const Ints& pair) {
                std::vector<size_t> trial = picks;
                trial[b] = pair[1];
                trial[a] = pair[0];
                if (const double found = cycles(tilingOf(trial), usualThreads); found < least) {
                  least = found;
                  picks = trial;
                  improved = true;
                }
              });
    const Tiling tiling = tilingOf(picks);
    return {first_, end_, tiling, cycles(tiling, bestThreads(tiling))};
  }

  int64_t bestThreads(const Tiling& tiling) {
    const auto isLayer = [&](const Member& member) {
      return multipliesByConstant(program_.buffers, member.stage);
    };
    // The parts of a bundle must agree, which is worth a little.
    const bool mayBundle = std::ranges::none_of(run_.members, isLayer) &&
                           cycles(tiling, usualThreads) < smallLaunchCycles;
    return std::ranges::min({usualThreads, usualThreads / 2, mostThreads}, {},
                            [&](int64_t threads) {
                              return cycles(tiling, threads) +
                                     (mayBundle && threads != usualThreads ? launchCycles / 4 : 0);
                            });
  }

private:
  /// First no cut at all, then by rising step. Blocks that share a halo each compute their own.
  std::vector<std::optional<TiledDimension>> cutsOf(const Tileable& tileable,
                                                    size_t dimension) const {
    const int64_t extent = tileable.extentOf(dimension);
    std::set<int64_t> steps = {1, 2, 4, 7, 8, 14, 16, 28, 32, 64, 128, 256, 1024, 4096, 16384};
    for (int64_t parts : {2, 3})
      steps.insert(roundUp(ceilDiv(extent, parts), extent > 4 * widestVector ? widestVector : 1));
    std::vector<std::optional<TiledDimension>> cuts(1);
    for (int64_t step : steps) {
      const auto cut = step < extent ? tileable.cut(dimension, step) : std::nullopt;
      const auto isSound = [&](const Member& member) {
        const Span& span = cut->spans[member.tiledLike];
        const Access& target = member.stage.target;
        const Buffer& buffer = program_.buffers[target.buffer];
        const bool cutsVectors =
            span.step % widestVector != 0 && strideAlong(buffer, target, span.axis) == 1 &&
            member.stage.axes[span.axis].extent > widestVector &&
            member.stage.axesThat(false).size() > 1 && member.stage.isContraction();
        return !cutsVectors && (!span.slides() || run_.shared.contains(target.buffer));
      };
      if (cut && std::ranges::all_of(run_.members, isSound))
        cuts.push_back(cut);
    }
    return cuts;
  }

  Tiling tilingOf(const std::vector<size_t>& picks) const {
    Tiling tiling;
    for (size_t dimension = 0; dimension < picks.size(); ++dimension)
      if (const std::optional<TiledDimension>& cut = cuts_[dimension][picks[dimension]])
        tiling.push_back(*cut);
    std::ranges::stable_partition(tiling, [&](const TiledDimension& d) { return !d.isReduced(); });
    return tiling;
  }

  const Mapping& mappingOf(size_t number, const Placements& placements, const Ints& extents,
                           const Ints& tiles, int64_t threads) {
    const auto [known, isNew] = mappings_.try_emplace({number, threads, extents});
    if (isNew)
      known->second = chooseMapping(
          program_, seenFromBlock(program_, run_.members[number].stage, placements, tiles),
          run_.shared, threads, machine_);
    return known->second;
  }

  double cycles(const Tiling& tiling, int64_t threads) {
    const auto reduced = std::ranges::count_if(tiling, &TiledDimension::isReduced);
    int64_t sharedBytes = 0;
    for (const auto& [buffer, window] : run_.windows(program_, tiling))
      sharedBytes += run_.inSharedMemory(program_, buffer, window).bytes();
    if (reduced > 1 || sharedBytes > mostSharedBytes)
      return forbidden * static_cast<double>(1 + reduced) + static_cast<double>(sharedBytes);

    const Ints tiles = run_.tiles(tiling);
    double blocks = 1, latency = blockStartCycles, busy = blockStartCycles, bytes = 0, tail = 0;
    double registers = 0;
    for (const TiledDimension& dimension : tiling)
      blocks *= static_cast<double>(dimension.tiles);
    for (size_t number = 0; number < run_.members.size(); ++number) {
      const Member& member = run_.members[number];
      const Placements placements = run_.place(member, tiling);
      Ints extents;
      for (const Placement& placement : placements)
        extents.push_back(placement.extent);
      const double repeats = member.phase == Phase::Sweep ? static_cast<double>(run_.sweeps) : 1;
      const Mapping& mapping = mappingOf(number, placements, extents, tiles, threads);
      latency += repeats * mapping.latency;
      busy += repeats * mapping.busy;
      registers = std::max(registers, mapping.registers);
      // Device memory moves in sectors of 32 bytes.
      const auto moved = [&](const Access& access) {
        const Buffer& buffer = program_.buffers[access.buffer];
        return run_.shared.contains(access.buffer)
                   ? 0
                   : bytesTouched(buffer, member.stage, access, extents,
                                  32 / byteWidth(buffer.dtype));
      };
      for (const Access* load : member.stage.loads())
        bytes += repeats * moved(*load);
      bytes += moved(member.stage.target);
      if (reduced > 0 && tiling.back().spans[member.tiledLike].reduces)
        tail += lastBlockCycles +
                moved(member.stage.target) * static_cast<double>(tiling.back().tiles) / 8;
    }

    const Gpu& gpu = machine_.gpu;
    const auto fitting = gpu.sharedBytesPerMultiprocessor / (sharedBytes + 1024);
    const double resident =
        std::clamp(static_cast<double>(fitting), 1.0, residentBlocks(gpu, threads, registers));
    const double each = std::ceil(blocks / static_cast<double>(gpu.multiprocessors));
    const std::array limits = {std::ceil(each / resident) * latency, each * busy,
                               each * bytes / cacheBytesPerCycle,
                               blocks * bytes / (cacheOverMemory * gpu.memoryBytesPerCycle)};
    // Without products, a launch may share the GPU with others, so an idle thread is not free.
    if (std::ranges::none_of(run_.members, &Stage::isContraction, &Member::stage))
      tail += blocks * blockStartCycles / static_cast<double>(gpu.multiprocessors) * 4;
    // The slowest limit, and a little of the others, which never overlap it perfectly.
    return launchCycles + tail + 0.8 * std::ranges::max(limits) +
           0.2 * std::accumulate(limits.begin(), limits.end(), 0.0);
  }

  const Program& program_;
  const Machine& machine_;
  const Run& run_;
  size_t first_, end_;
  std::vector<std::vector<std::optional<TiledDimension>>> cuts_;
  std::map<std::tuple<size_t, int64_t, Ints>, Mapping> mappings_;
};

Run plainRun(const Program& program, size_t first, size_t end) {
  Run run{.shared = privateBuffers(program, first, end)};
  for (size_t stage = first; stage < end; ++stage)
    run.members.push_back({program.stages[stage], stage - first});
  return run;
}

} // namespace

Placements Run::place(const Member& member, const Tiling& tiling) const {
  Placements placements;
  for (const Axis& axis : member.stage.axes)
    placements.push_back({axis.extent});
  for (size_t dimension = 0; dimension < tiling.size(); ++dimension) {
    const Span& span = tiling[dimension].spans[member.tiledLike];
    placements[span.axis] = {span.reach(), dimension, span.step, span.behind};
  }
  if (member.sweptAxis)
    placements[*member.sweptAxis] = {sweepStep, tiling.size(), sweepStep};
  return placements;
}

Ints Run::tiles(const Tiling& tiling) const {
  Ints counts;
  for (const TiledDimension& dimension : tiling)
    counts.push_back(dimension.tiles);
  if (sweeps > 1)
    counts.push_back(sweeps);
  return counts;
}

std::map<size_t, Placements> Run::windows(const Program& program, const Tiling& tiling) const {
  std::map<size_t, Placements> all;
  for (const Member& member : members) {
    const size_t buffer = member.stage.target.buffer;
    if (!shared.contains(buffer) || all.contains(buffer))
      continue;
    Placements& window = all[buffer];
    for (const Dimension& dimension : program.buffers[buffer].dimensions)
      window.push_back({dimension.extent});
    const Placements placements = place(member, tiling);
    for (size_t axis = 0; axis < placements.size(); ++axis)
      if (const auto dimension = dimensionStored(member.stage, axis);
          dimension && placements[axis].dimension)
        window[*dimension] = placements[axis];
  }
  return all;
}

Buffer Run::inSharedMemory(const Program& program, size_t number, const Placements& window) const {
  Buffer buffer = program.buffers[number];
  buffer.place = Buffer::Place::Scratch;
  for (size_t d = 0; d < window.size(); ++d) {
    Dimension& dimension = buffer.dimensions[d];
    if (!window[d].dimension)
      continue;
    dimension.period = roundUp(
        window[d].extent, dimension.stride == 1 ? std::gcd(dimension.stored, widestVector) : 1);
  }
  // A quarter of a warp moves 64 bytes of two rows at once, which must not share banks. But rows
  // that a reshape has joined must stay end to end.
  for (const auto& [d, dimension] : std::views::enumerate(buffer.dimensions)) {
    const auto keepsToRows = [&](const Member& member) {
      return std::ranges::all_of(member.stage.accesses(), [&](const Access* access) {
        return access->buffer != number ||
               (!access->lookup && staysWithin(member.stage, access->index[d], dimension.extent));
      });
    };
    if (const int64_t held = dimension.period != 0 ? dimension.period : dimension.stored;
        dimension.stride == 1 && byteWidth(buffer.dtype) == 2 && held % 64 == 0 && held > 64 &&
        std::ranges::all_of(members, keepsToRows))
      dimension.period = held + 32;
  }
  compact(buffer);
  // A vector that starts inside the buffer ends inside it.
  buffer.elements = roundUp(buffer.elements, 2 * widestVector);
  return buffer;
}

std::vector<LaunchChoice> chooseLaunches(Program& program, const Machine& machine) {
  const std::map<size_t, Run> attentions = findOnlineSoftmaxes(program);
  const auto runOf = [&](size_t first, size_t end) {
    const bool attends = attentions.contains(first) && end == first + attentionStages;
    return attends ? attentions.at(first) : plainRun(program, first, end);
  };
  const auto best = [&](size_t first, size_t end) {
    NestChoice choice = LaunchSearch(program, machine, runOf(first, end), first, end).best();
    // Attention is taken apart only if it cannot fit in shared memory at all.
    for (const auto& [start, run] : attentions)
      if (first < start + attentionStages && end > start &&
          (first != start || end != start + attentionStages))
        choice.cycles += forbidden / 100;
    return choice;
  };
  std::vector<LaunchChoice> launches;
  for (const NestChoice& choice : partition(program.stages.size(), best)) {
    const Run run = runOf(choice.first, choice.end);
    launches.push_back(
        {run, choice.tiling,
         LaunchSearch(program, machine, run, choice.first, choice.end).bestThreads(choice.tiling),
         choice.cycles});
  }
  return launches;
}

} // namespace graft::cuda
