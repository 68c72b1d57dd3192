#include "codegen/plan/plan.h"

#include "codegen/link/image.h"
#include "codegen/plan/packing.h"
#include "codegen/plan/remembered_nests.h"
#include "codegen/plan/winograd.h"

namespace graft {
namespace {

class NestBuilder {
public:
  NestBuilder(Program& program, const Target& target, std::vector<Nest>& nests)
      : program_(program), target_(target), nests_(nests) {}

  void add(const NestChoice& choice, const std::vector<VectorForm>& forms) {
    Nest nest{.tiling = choice.tiling};
    for (size_t stage = choice.first; stage < choice.end; ++stage) {
      nest.program.stages.push_back(program_.stages[stage]);
      nest.forms.push_back(forms[stage]);
    }
    const std::set<size_t> inScratch = privateBuffers(program_, choice.first, choice.end);
    if (std::ranges::any_of(nest.tiling, &TiledDimension::isReduced))
      nest.stripTiles =
          ceilDiv(nest.tiling[stripLevelOf(nest.tiling)].tiles,
                  stripsFor(nest.tiling, partialBytesOf(nest.program.stages, nest.tiling)));
    std::vector<Stage> finishers;
    for (size_t number = 0; number < nest.program.stages.size(); ++number) {
      Stage& stage = nest.program.stages[number];
      if (accumulates(nest.tiling, number)) {
        const bool inStrips = nest.tiling[stripLevelOf(nest.tiling)].spans[number].reduces;
        finishers.push_back(splitReduction(program_, stage, inStrips ? nest.strips() : 1,
                                           target_.variants.front().lanes()));
      } else if (inScratch.contains(stage.target.buffer)) {
        keepInScratch(nest, number);
      }
    }
    finish(std::move(nest));
    if (finishers.empty())
      return;
    Nest last;
    for (const Stage& stage : finishers)
      last.forms.push_back(chooseVectorForm(program_, stage, target_.variants.front()));
    last.program.stages = std::move(finishers);
    finish(std::move(last));
  }

private:
  void keepInScratch(const Nest& nest, size_t number) {
    const Stage& stage = nest.program.stages[number];
    Buffer& buffer = program_.buffers[stage.target.buffer];
    buffer.place = Buffer::Place::Scratch;
    if (buffer.packed)
      return;
    for (const TiledDimension& tiled : nest.tiling) {
      const Span& span = tiled.spans[number];
      for (size_t d = 0; d < buffer.dimensions.size(); ++d)
        if (const int64_t reach = span.reach() * stage.target.index[d].factorOf(span.axis);
            reach < buffer.dimensions[d].stored)
          buffer.dimensions[d].period = std::max(buffer.dimensions[d].period, reach);
    }
    compact(buffer);
  }

  void finish(Nest nest) {
    std::vector<Stage*> stages;
    for (Stage& stage : nest.program.stages)
      stages.push_back(&stage);
    for (size_t number : renumberBuffers(stages)) {
      Buffer& buffer = nest.program.buffers.emplace_back(program_.buffers[number]);
      if (buffer.place == Buffer::Place::Scratch) {
        buffer.number = nest.scratchBytes;
        nest.scratchBytes += roundUp(buffer.bytes(), LibraryImage::alignment);
      } else {
        nest.arguments.push_back(number);
      }
    }

    nest.streams =
        findStreams(nest.program, nest.program.stages, nest.tiling, target_.level2CacheBytes);
    nests_.push_back(std::move(nest));
  }

  Program& program_;
  const Target& target_;
  std::vector<Nest>& nests_;
};

} // namespace

int64_t Nest::tasks() const { return tasksOf(tiling, strips()); }

int64_t tasksOf(const std::vector<TiledDimension>& tiling, int64_t strips) {
  int64_t count = strips;
  for (size_t level = 0; !tiling.empty() && level < stripLevelOf(tiling); ++level)
    count *= tiling[level].tiles;
  return count;
}

bool accumulates(const std::vector<TiledDimension>& tiling, size_t stage) {
  return std::ranges::any_of(tiling,
                             [&](const TiledDimension& d) { return d.spans[stage].reduces; });
}

int64_t stripsFor(const std::vector<TiledDimension>& tiling, int64_t partialBytes) {
  // More strips suit more threads, but each has results to keep and to join.
  constexpr int64_t fewest = 8, most = 32, budget = 256 << 10;
  const size_t level = stripLevelOf(tiling);
  const int64_t limit = level > 0 || tiling[0].spans[0].slides()
                            ? fewest
                            : std::clamp(budget / partialBytes, fewest, most);
  return ceilDiv(tiling[level].tiles, ceilDiv(tiling[level].tiles, limit));
}

int64_t partialBytesOf(std::span<const Stage> stages, const std::vector<TiledDimension>& tiling) {
  int64_t bytes = 0;
  for (size_t number = 0; number < stages.size(); ++number) {
    if (!accumulates(tiling, number))
      continue;
    int64_t results = 1;
    for (size_t axis : stages[number].axesThat(false))
      results *= stages[number].axes[axis].extent;
    bytes += results * byteWidth(stages[number].term.back().dtype);
  }
  return bytes;
}

Box boxOf(const Stage& stage, size_t number, const std::vector<TiledDimension>& tiling) {
  Box box = Box::whole(stage);
  for (const TiledDimension& dimension : tiling) {
    const Span& span = dimension.spans[number];
    box.extents[span.axis] = span.step;
    if (span.slides())
      box.dynamicAxis = span.axis;
  }
  return box;
}

Plan planKernel(Program program, const Target& target, const ObjectCache& cache) {
  useWinograd(program, target.variants.front().lanes());
  const std::vector<VectorForm> forms = vectoriseAndPack(program, target.variants.front());
  Plan plan;
  const std::vector<NestChoice> choices = recallOrChooseNests(program, forms, target, cache);
  NestBuilder builder(program, target, plan.nests);
  for (const NestChoice& choice : choices)
    builder.add(choice, forms);
  plan.buffers = std::move(program.buffers);
  return plan;
}

} // namespace graft
