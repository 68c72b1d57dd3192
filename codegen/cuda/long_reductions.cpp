#include "codegen/cuda/long_reductions.h"

#include "codegen/cuda/launch_search.h"
#include "codegen/cuda/online_softmax.h"
#include "codegen/cuda/weight_packing.h"
#include "codegen/plan/vector_form.h"

#include <cmath>

namespace graft::cuda {
namespace {

constexpr int64_t fewestTerms = 1024, fewestTermsInStrip = 16;
/// The same for a layer, whose strips go to the warps of one block.
constexpr int64_t fewestLayerTerms = 384, fewestLayerTermsInStrip = 64;
/// Results that keep one multiprocessor busy: 512 threads, with 16 each.
constexpr int64_t resultsPerMultiprocessor = 8192;

int64_t pointsThat(const Stage& stage, bool reduce) {
  int64_t points = 1;
  for (size_t axis : stage.axesThat(reduce))
    points *= stage.axes[axis].extent;
  return points;
}

/// The length of about `parts` equal pieces, which divides `extent` if one nearby does.
int64_t pieceLength(int64_t extent, int64_t parts) {
  const int64_t wanted = ceilDiv(extent, parts);
  for (int64_t distance = 0; 2 * distance <= wanted; ++distance)
    for (int64_t length : {wanted + distance, wanted - distance})
      if (extent % length == 0)
        return length;
  return wanted;
}

/// Lays the partial results out so that neighbouring threads read neighbouring terms.
void followLoads(Program& program, const Stage& stage) {
  const std::vector<size_t> kept = stage.axesThat(false);
  const auto distance = [&](int64_t dimension) {
    int64_t least = INT64_MAX;
    for (const Access* load : stage.loads())
      if (const int64_t stride = strideAlong(program.buffers[load->buffer], *load, kept[dimension]))
        least = std::min(least, std::abs(stride));
    return std::pair(least, -stage.axes[kept[dimension]].extent);
  };
  Buffer& partial = program.buffers[stage.target.buffer];
  Type type{partial.dtype};
  for (const Dimension& dimension : partial.dimensions)
    type.shape.push_back(dimension.extent);
  Ints& order = type.layout.order = firstAxes(kept.size());
  std::ranges::stable_sort(order, std::greater(), distance);
  if (!order.empty() && type.shape[order.back()] > widestVector / 2)
    type.layout.multiple = widestVector;
  order.insert(order.begin(), std::ssize(kept));
  partial = Buffer::of(type);
}

/// Turns the outermost terms of `stage` into about `wanted` strips. Whole axes go first, since
/// they still share tiles with the stages that feed this one. Returns the stage that joins them.
Stage split(Program& program, Stage& stage, int64_t wanted) {
  Ints lengths; // Of a strip, along each axis.
  for (const Axis& axis : stage.axes)
    lengths.push_back(axis.extent);
  int64_t strips = 1;
  for (size_t axis : reductionOrder(program, stage, {})) {
    const int64_t extent = stage.axes[axis].extent;
    if (2 * wanted >= 3 * strips)
      lengths[axis] = pieceLength(extent, ceilDiv(wanted, strips));
    strips *= ceilDiv(extent, lengths[axis]);
  }
  Stage finisher = splitReduction(program, stage, strips, widestVector);
  if (!multipliesByConstant(program.buffers, stage))
    followLoads(program, stage);

  const std::vector<Axis> axes = std::exchange(stage.axes, {});
  const std::vector<Guard> guards = std::exchange(stage.guards, {});
  Index renamed;
  Affine strip;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const int64_t pieces = ceilDiv(axes[axis].extent, lengths[axis]);
    const Affine piece = stage.addAxis(pieces);
    renamed.push_back(piece * lengths[axis] + stage.addAxis(lengths[axis], axes[axis].reduces));
    stage.addGuard(renamed.back(), axes[axis].extent);
    strip = strip * pieces + piece;
  }
  for (const Guard& guard : guards)
    stage.addGuard(guard.index.substitute(renamed), guard.extent);
  stage.forEachAccess([&](Access& access) {
    for (Affine& index : access.index)
      index = index.substitute(renamed);
  });
  stage.target.index.back() = strip;
  return finisher;
}

/// Of the stage on its own, in this many strips.
double cyclesWith(const Program& program, const Stage& stage, int64_t strips,
                  const Machine& machine) {
  Program trial{program.buffers, {stage}};
  trial.buffers[stage.target.buffer].place = Buffer::Place::Result;
  if (strips > 1) {
    Stage finisher = split(trial, trial.stages[0], strips);
    trial.stages.push_back(std::move(finisher));
  }
  double cycles = 0;
  for (const LaunchChoice& launch : chooseLaunches(trial, machine))
    cycles += launch.cycles;
  return cycles;
}

/// Unlike pools, which the tiles of its results spread well enough.
bool spansTheBatch(const Stage& stage) {
  return stage.isContraction() || std::ranges::any_of(stage.term, [&](const Operation& load) {
           return !load.access.index.empty() &&
                  std::ranges::any_of(load.access.index[0].terms(), [&](const Affine::Term& term) {
                    return stage.axes[term.variable].reduces;
                  });
         });
}

/// Counts that are worth a trial, beside 1.
Ints candidateStrips(const Program& program, const Stage& stage, const Machine& machine) {
  const int64_t terms = pointsThat(stage, true);
  const int64_t filling =
      machine.gpu.multiprocessors * resultsPerMultiprocessor / pointsThat(stage, false);
  Ints counts;
  if (multipliesByConstant(program.buffers, stage)) {
    // Plain threads can share a result's terms by shuffles, but tensor cores cannot.
    if (machine.precision != DType::F32 && terms >= fewestLayerTerms)
      for (int64_t strips : {4, 8})
        if (4 * strips <= filling && strips * fewestLayerTermsInStrip <= terms)
          counts.push_back(strips);
  } else if (terms >= fewestTerms && spansTheBatch(stage)) {
    for (int64_t strips = std::min(2 * filling, terms / fewestTermsInStrip);
         counts.size() < 3 && strips > 1; strips /= 4)
      counts.push_back(strips);
  }
  return counts;
}

int64_t bestStrips(const Program& program, const Stage& stage, const Machine& machine) {
  const Ints counts = candidateStrips(program, stage, machine);
  if (counts.empty())
    return 1;
  std::pair best(cyclesWith(program, stage, 1, machine), int64_t{1});
  for (int64_t strips : counts)
    best = std::min(best, {cyclesWith(program, stage, strips, machine), strips});
  return best.second;
}

bool touches(const Stage& stage, size_t buffer) {
  return std::ranges::count(stage.accesses(), buffer, &Access::buffer) > 0;
}

} // namespace

void splitLongReductions(Program& program, const Machine& machine) {
  std::vector<Stage>& stages = program.stages;
  // From the back, so that no joining stage is met again.
  for (size_t number = stages.size(); number-- > 0;) {
    const int64_t strips =
        isPartOfAttention(program, number) ? 1 : bestStrips(program, stages[number], machine);
    if (strips == 1)
      continue;
    Stage finisher = split(program, stages[number], strips);
    // As late as it can go, where it parts no stages that could share tiles.
    const auto place = std::find_if(stages.begin() + static_cast<std::ptrdiff_t>(number) + 1,
                                    stages.end(), [&](const Stage& later) {
                                      return touches(later, finisher.target.buffer) ||
                                             touches(finisher, later.target.buffer);
                                    });
    stages.insert(place, std::move(finisher));
  }
}

} // namespace graft::cuda
