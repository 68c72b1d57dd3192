#include "codegen/plan/plan.h"

#include "codegen/link/image.h"
#include "codegen/plan/nest_search.h"
#include "codegen/plan/packing.h"

#include <map>

namespace graft {
namespace {

/// Bounds both the partial results of a reduction and the threads that can share it.
constexpr int64_t mostStrips = 8;

/// Shrinks each dimension with a period to that period, keeping their order in memory.
void compact(Buffer& buffer) {
  std::vector<Dimension*> dimensions;
  for (Dimension& dimension : buffer.dimensions)
    dimensions.push_back(&dimension);
  std::ranges::stable_sort(dimensions, {},
                           [](const Dimension* d) { return std::pair(d->stride, d->stored); });
  buffer.elements = 1;
  for (Dimension* dimension : dimensions) {
    dimension->stride = buffer.elements;
    buffer.elements *= dimension->period != 0 ? dimension->period : dimension->stored;
  }
}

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
    std::vector<Stage> finishers;
    for (size_t number = 0; number < nest.program.stages.size(); ++number) {
      Stage& stage = nest.program.stages[number];
      if (nest.accumulates(number)) {
        nest.stripTiles = ceilDiv(nest.tiling.back().tiles, mostStrips);
        finishers.push_back(splitReduction(stage, nest.strips()));
      } else if (isPrivate(program_, stage.target.buffer, choice.first, choice.end)) {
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
  /// Makes `stage` store its bare reduction, once for each strip. Returns the stage that joins the
  /// strips and does the rest.
  Stage splitReduction(Stage& stage, int64_t strips) {
    const DType dtype = stage.term.back().dtype;
    Stage finisher = stage;
    const std::vector<size_t> kept = stage.axesThat(false);
    Type type{byteWidth(dtype) == 2 && isFloat(dtype) ? DType::F32 : dtype};
    Index index;
    for (size_t axis : kept) {
      type.shape.push_back(stage.axes[axis].extent);
      index.push_back(Affine::variable(axis));
    }
    type.layout.order = firstAxes(kept.size());
    std::ranges::stable_sort(type.layout.order, std::greater(), [&](int64_t d) {
      return strideAlong(program_.buffers[stage.target.buffer], stage.target, kept[d]);
    });
    type.layout.order.insert(type.layout.order.begin(), type.rank());
    type.layout.multiple = kept.empty() ? 1 : target_.variants.front().lanes();
    type.shape.push_back(strips);
    index.emplace_back(0);
    stage.target = {program_.add(Buffer::of(type)), index};
    stage.value = {{Operation::Kind::Reduced, type.dtype}};

    // The finisher has the same axes of the result, renumbered, and reduces over the strips.
    Index renamed(stage.axes.size());
    finisher.axes.clear();
    for (size_t axis : kept)
      renamed[axis] = finisher.addAxis(stage.axes[axis].extent);
    finisher.term = {{.kind = Operation::Kind::Load, .dtype = type.dtype, .access = stage.target}};
    finisher.forEachAccess([&](Access& access) {
      for (Affine& i : access.index)
        i = i.substitute(renamed);
    });
    finisher.term[0].access.index.back() = finisher.addAxis(strips, true);
    return finisher;
  }

  void keepInScratch(const Nest& nest, size_t number) {
    const Stage& stage = nest.program.stages[number];
    Buffer& buffer = program_.buffers[stage.target.buffer];
    buffer.place = Buffer::Place::Scratch;
    if (buffer.packed)
      return;
    for (const TiledDimension& tiled : nest.tiling) {
      const Span& span = tiled.spans[number];
      Dimension& dimension = buffer.dimensions[*dimensionStored(stage, span.axis)];
      if (span.reach() < dimension.stored)
        dimension.period = std::max(dimension.period, span.reach());
    }
    compact(buffer);
  }

  /// Numbers the buffers by first use, so that nests that do the same are the same.
  void finish(Nest nest) {
    std::map<size_t, size_t> local;
    for (Stage& stage : nest.program.stages)
      stage.forEachAccess([&](Access& access) {
        const auto [found, isNew] = local.try_emplace(access.buffer, local.size());
        if (isNew) {
          Buffer& buffer = nest.program.buffers.emplace_back(program_.buffers[access.buffer]);
          if (buffer.place == Buffer::Place::Scratch) {
            buffer.number = nest.scratchBytes;
            nest.scratchBytes += roundUp(buffer.bytes(), LibraryImage::alignment);
          } else {
            nest.arguments.push_back(access.buffer);
          }
        }
        access.buffer = found->second;
      });
    nests_.push_back(std::move(nest));
  }

  Program& program_;
  const Target& target_;
  std::vector<Nest>& nests_;
};

} // namespace

int64_t Nest::tasks() const {
  int64_t count = strips();
  for (size_t level = 0; level + 1 < tiling.size(); ++level)
    count *= tiling[level].tiles;
  return count;
}

bool Nest::accumulates(size_t stage) const {
  return !tiling.empty() && program.stages[stage].axes[tiling.back().spans[stage].axis].reduces;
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

Plan planKernel(Program program, const Target& target) {
  const std::vector<VectorForm> forms = vectoriseAndPack(program, target.variants.front());
  Plan plan;
  const std::vector<NestChoice> choices = chooseNests(program, forms, target);
  NestBuilder builder(program, target, plan.nests);
  for (const NestChoice& choice : choices)
    builder.add(choice, forms);
  plan.buffers = std::move(program.buffers);
  return plan;
}

} // namespace graft
