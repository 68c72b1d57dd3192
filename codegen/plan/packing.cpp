#include "codegen/plan/packing.h"

#include <cstring>

namespace graft {
namespace {

/// A buffer with one dimension for each of `axes`, outermost first. The lanes' axes are cut into
/// blocks, whose insides come last.
Buffer packedBuffer(const Stage& stage, const std::vector<size_t>& axes, const VectorForm& form,
                    DType dtype, const Variant& variant) {
  Buffer buffer{.dtype = dtype, .elements = variant.lanes() * form.inWord, .packed = true};
  buffer.dimensions.resize(axes.size());
  for (size_t d = axes.size(); d-- > 0;) {
    const int64_t extent = stage.axes[axes[d]].extent, block = form.widthAlong(axes[d], variant);
    const int64_t inside = axes[d] == form.axis ? form.splitFor(variant) * form.inWord : 1;
    buffer.dimensions[d] =
        block == 1 ? Dimension{extent, buffer.elements, extent}
                   : Dimension{extent, inside, roundUp(extent, block), block, buffer.elements};
    buffer.dimensions[d].inWords = axes[d] == form.reductionAxis && form.split == 1;
    buffer.elements *= ceilDiv(extent, block);
  }
  return buffer;
}

/// The axes that `load` depends on, in the order that the stage's loops visit them.
std::vector<size_t> axesRead(const Program& program, const Stage& stage, const Access& load,
                             const VectorForm& form) {
  std::vector<size_t> axes = stage.axesThat(false);
  std::ranges::stable_partition(axes, [&](size_t axis) { return axis != form.axis; });
  std::ranges::copy(reductionOrder(program, stage, form), std::back_inserter(axes));
  std::erase_if(axes, [&](size_t axis) { return !load.dependsOn(axis); });
  return axes;
}

/// Tells apart the ways to pack a constant. It is empty for one that stays as it is.
Ints packingOf(const Program& program, const Stage& stage, const Access& load,
               const VectorForm& form, const Variant& variant) {
  Ints packing;
  if (isPacked(program, stage, load, form))
    for (size_t axis : axesRead(program, stage, load, form))
      packing.insert(packing.end(), {strideAlong(program.buffers[load.buffer], load, axis),
                                     form.widthAlong(axis, variant), axis == form.axis});
  return packing;
}

/// Prefers a form that needs no new copy of weights which other entries have packed.
VectorForm chooseSharingForm(const Program& program, const Stage& stage, const Variant& variant) {
  std::vector<const Access*> shared;
  for (const Operation& factor : std::span(stage.term).first(stage.isContraction() ? 2 : 0))
    if (program.buffers[factor.access.buffer].packings != nullptr)
      shared.push_back(&factor.access);
  const auto packingsOf = [&](const Access* load) {
    return program.buffers[load->buffer].packings;
  };
  const VectorForm chosen = chooseVectorForm(program, stage, variant, [&](const VectorForm& form) {
    return !shared.empty() && std::ranges::all_of(shared, [&](const Access* load) {
      return packingsOf(load)->contains(packingOf(program, stage, *load, form, variant));
    });
  });
  for (const Access* load : shared)
    packingsOf(load)->insert(packingOf(program, stage, *load, chosen, variant));
  return chosen;
}

/// Points `load` at a packed copy of its buffer. Returns the stage that fills it, if one must.
std::optional<Stage> pack(Program& program, const Stage& stage, Access& load,
                          const VectorForm& form, const Variant& variant) {
  const std::vector<size_t> axes = axesRead(program, stage, load, form);
  const Buffer source = program.buffers[load.buffer];
  const bool narrows = form.inWord > 1 && source.place != Buffer::Place::Constant;
  Buffer packed =
      packedBuffer(stage, axes, form, narrows ? stage.term[0].dtype : source.dtype, variant);
  if (source.place == Buffer::Place::Constant) {
    packed.place = source.place;
    packed.value = packConstant(source, load, axes, packed);
  }
  Access from = std::exchange(load, {program.add(packed)});
  for (size_t axis : axes)
    load.index.push_back(Affine::variable(axis));
  if (source.place == Buffer::Place::Constant)
    return std::nullopt;
  return packingStage(stage, std::move(from), load.buffer, axes, source.dtype);
}

} // namespace

Stage packingStage(const Stage& stage, Access from, size_t packed, const std::vector<size_t>& axes,
                   DType dtype) {
  Stage copy;
  Index renamed(stage.axes.size());
  Access to{packed};
  for (size_t axis : axes)
    to.index.push_back(renamed[axis] = copy.addAxis(stage.axes[axis].extent));
  for (Affine& index : from.index)
    index = index.substitute(renamed);
  return copyStage(copy.axes, dtype, std::move(from), to);
}

Array packConstant(const Buffer& source, const Access& load, const std::vector<size_t>& axes,
                   const Buffer& packed) {
  std::vector<Ints> from(axes.size()), to(axes.size());
  Shape outer;
  for (size_t d = 0; d < axes.size(); ++d) {
    const Dimension& dimension = packed.dimensions[d];
    const int64_t period = dimension.period != 0 ? dimension.period : dimension.extent;
    for (int64_t i = 0; i < dimension.extent; ++i) {
      from[d].push_back(i * strideAlong(source, load, axes[d]));
      to[d].push_back(i % period * dimension.stride + i / period * dimension.periodStride);
    }
    outer.push_back(dimension.extent);
  }
  outer.pop_back();
  int64_t origin = 0;
  for (size_t d = 0; d < load.index.size(); ++d)
    origin += load.index[d].constant() * source.dimensions[d].stride;

  const int64_t width = byteWidth(source.dtype);
  const std::byte* values = source.value.bytes().data();
  std::vector<std::byte> bytes(packed.bytes());
  forEachIndex(outer, [&](const Ints& index) {
    int64_t read = origin, write = 0;
    for (size_t d = 0; d < index.size(); ++d) {
      read += from[d][index[d]];
      write += to[d][index[d]];
    }
    for (size_t i = 0; i < to.back().size(); ++i)
      std::memcpy(&bytes[(write + to.back()[i]) * width], values + (read + from.back()[i]) * width,
                  width);
  });
  return {source.dtype, {packed.elements}, std::move(bytes)};
}

std::vector<VectorForm> vectoriseAndPack(Program& program, const Variant& variant) {
  std::vector<VectorForm> forms;
  std::vector<Stage> stages;
  for (Stage& stage : program.stages) {
    const VectorForm form = chooseSharingForm(program, stage, variant);
    for (Operation& operation : stage.term) {
      if (operation.kind != Operation::Kind::Load ||
          !isPacked(program, stage, operation.access, form))
        continue;
      const size_t source = operation.access.buffer;
      const std::vector<size_t> axes = axesRead(program, stage, operation.access, form);
      if (const std::optional<Stage> copy = pack(program, stage, operation.access, form, variant)) {
        // As early as it can go, where it parts no stages that could share tiles.
        const auto lastWriter =
            std::find_if(stages.rbegin(), stages.rend(),
                         [&](const Stage& earlier) { return earlier.target.buffer == source; });
        const auto lanes = static_cast<size_t>(std::ranges::find(axes, form.axis) - axes.begin());
        forms.insert(forms.begin() + (lastWriter.base() - stages.begin()), {lanes});
        stages.insert(lastWriter.base(), *copy);
      }
    }
    stages.push_back(stage);
    forms.push_back(form);
  }
  program.stages = std::move(stages);
  return forms;
}

} // namespace graft
