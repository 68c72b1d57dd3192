#include "codegen/cuda/weight_packing.h"

#include "codegen/plan/packing.h"

namespace graft::cuda {
namespace {

/// How often each element must be read for a rearranged copy to pay.
constexpr int64_t fewestReads = 256;

/// Points `load` at a new buffer with one dimension for each of `order`, outermost first.
Buffer& redirect(Program& program, const Stage& stage, Access& load,
                 const std::vector<size_t>& order, bool padded) {
  Type type{program.buffers[load.buffer].dtype};
  load.index.clear();
  for (size_t axis : order) {
    type.shape.push_back(stage.axes[axis].extent);
    load.index.push_back(Affine::variable(axis));
  }
  type.layout.multiple = padded ? std::min(paddedRun(type.shape.back()), widestVector) : 1;
  load.buffer = program.add(Buffer::of(type));
  program.buffers.back().packed = true;
  return program.buffers.back();
}

std::optional<Stage> packParameter(Program& program, const Stage& stage, Access& load) {
  const Buffer source = program.buffers[load.buffer];
  std::vector<size_t> order = stage.axesThat(false);
  std::ranges::stable_sort(order, std::greater(), [&](size_t axis) {
    return std::abs(strideAlong(program.buffers[stage.target.buffer], stage.target, axis));
  });
  if (order.empty() || source.place != Buffer::Place::Operand || !load.dependsOn(order.back()) ||
      strideAlong(source, load, order.back()) == 1 || !isPackable(program, stage, load) ||
      stage.points() < fewestReads * source.elements)
    return std::nullopt;
  const std::vector<size_t> terms = stage.axesThat(true);
  order.insert(order.end() - 1, terms.begin(), terms.end());
  std::erase_if(order, [&](size_t axis) { return !load.dependsOn(axis); });
  const Access from = load;
  redirect(program, stage, load, order, /*padded=*/true);
  return packingStage(stage, from, load.buffer, order, source.dtype);
}

/// Changes `order` and `padded` to those in which another entry packed `source`, if one has.
void followOtherEntries(const Buffer& source, const Access& load, std::vector<size_t>& order,
                        bool& padded) {
  Ints strides;
  for (size_t axis : order)
    strides.push_back(strideAlong(source, load, axis));
  // A packing is the strides in the source, outermost first, and then whether it is padded.
  for (const Ints& packing : *source.packings)
    if (std::ranges::is_permutation(std::span(packing).first(packing.size() - 1), strides)) {
      std::ranges::sort(order, {}, [&](size_t axis) {
        return std::ranges::find(packing, strideAlong(source, load, axis));
      });
      padded = packing.back() != 0;
      return;
    }
  strides.push_back(padded ? 1 : 0);
  source.packings->insert(strides);
}

} // namespace

bool multipliesByConstant(const std::vector<Buffer>& buffers, const Stage& stage) {
  const auto isConstant = [&](const Operation& load) {
    return buffers[load.access.buffer].place == Buffer::Place::Constant;
  };
  return stage.isContraction() && (isConstant(stage.term[0]) || isConstant(stage.term[1]));
}

void packConstants(Program& program, Stage& stage, const Mapping& mapping) {
  for (Operation& load : std::span(stage.term).first(stage.isContraction() ? 2 : 0)) {
    const Buffer source = program.buffers[load.access.buffer];
    if (source.place != Buffer::Place::Constant || !isPackable(program, stage, load.access))
      continue;
    const bool alongResults = !mapping.readsAlongReduction() && !mapping.resultAxes.empty() &&
                              load.access.dependsOn(mapping.resultAxes.back());
    std::vector<size_t> order = mapping.resultAxes;
    order.insert(order.end() - (alongResults ? 1 : 0), mapping.reductionAxes.begin(),
                 mapping.reductionAxes.end());
    // Axes that a block sees one point of go outermost.
    for (size_t axis = 0; axis < stage.axes.size(); ++axis)
      if (std::ranges::find(order, axis) == order.end())
        order.insert(order.begin(), axis);
    std::erase_if(order, [&](size_t axis) { return !load.access.dependsOn(axis); });
    if (order.empty())
      continue;

    const Access from = load.access;
    bool padded =
        alongResults || mapping.tensorCores || stage.axes[order.back()].extent >= widestVector;
    if (source.packings != nullptr)
      followOtherEntries(source, from, order, padded);
    Buffer& packed = redirect(program, stage, load.access, order, padded);
    packed.place = source.place;
    packed.hasNonFinite = source.hasNonFinite;
    packed.value = packConstant(source, from, order, packed);
  }
}

void packParameters(Program& program) {
  std::vector<Stage> copies;
  for (Stage& stage : program.stages)
    for (Operation& load : std::span(stage.term).first(stage.isContraction() ? 2 : 0))
      if (std::optional<Stage> copy = packParameter(program, stage, load.access))
        copies.push_back(std::move(*copy));
  program.stages.insert(program.stages.begin(), copies.begin(), copies.end());
}

} // namespace graft::cuda
