#include "codegen/plan/partition.h"

#include <cmath>

namespace graft {

std::vector<NestChoice> partition(size_t stages,
                                  const std::function<NestChoice(size_t first, size_t end)>& best) {
  constexpr size_t longestNest = 16;
  // For each count of stages: the least cycles, and the last nest of the plan that takes them.
  std::vector<double> total(stages + 1, HUGE_VAL);
  std::vector<NestChoice> last(total.size());
  total[0] = 0;
  for (size_t end = 1; end < total.size(); ++end)
    for (size_t first = end - std::min(end, longestNest); first < end; ++first)
      if (NestChoice nest = best(first, end); total[first] + nest.cycles < total[end]) {
        total[end] = total[first] + nest.cycles;
        last[end] = std::move(nest);
      }
  std::vector<NestChoice> nests;
  for (size_t end = stages; end > 0; end = last[end].first)
    nests.insert(nests.begin(), last[end]);
  return nests;
}

std::set<size_t> privateBuffers(const Program& program, size_t first, size_t end) {
  std::set<size_t> buffers;
  for (size_t number = first; number < end; ++number)
    if (const size_t buffer = program.stages[number].target.buffer;
        program.buffers[buffer].place == Buffer::Place::Temporary)
      buffers.insert(buffer);
  for (size_t number = 0; number < program.stages.size(); ++number)
    if (number < first || number >= end)
      for (const Access* access : program.stages[number].accesses())
        buffers.erase(access->buffer);
  return buffers;
}

double bytesTouched(const Buffer& buffer, const Stage& stage, const Access& access,
                    const Ints& extents, int64_t run) {
  auto bytes = static_cast<double>(byteWidth(buffer.dtype));
  for (size_t d = 0; d < access.index.size(); ++d) {
    const Interval range =
        access.index[d].range([&](size_t axis) { return Interval{0, extents[axis] - 1}; });
    int64_t count = range.high - range.low + 1;
    if (!stage.guards.empty())
      count = std::min(count, buffer.dimensions[d].extent);
    if (buffer.dimensions[d].stride == 1)
      count = std::max(count, std::min(run, buffer.dimensions[d].stored));
    bytes *= static_cast<double>(count);
  }
  return bytes;
}

Stage splitReduction(Program& program, Stage& stage, int64_t strips, int64_t lanes) {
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
    return strideAlong(program.buffers[stage.target.buffer], stage.target, kept[d]);
  });
  type.layout.order.insert(type.layout.order.begin(), type.rank());
  type.layout.multiple = kept.empty() ? 1 : lanes;
  type.shape.push_back(strips);
  index.emplace_back(0);
  stage.target = {program.add(Buffer::of(type)), index};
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
  finisher.guards.clear();
  finisher.fill = 0;
  finisher.term[0].access.index.back() = finisher.addAxis(strips, true);
  return finisher;
}

void compact(Buffer& buffer) {
  std::vector<Dimension*> dimensions;
  for (Dimension& dimension : buffer.dimensions)
    dimensions.push_back(&dimension);
  const auto stepOf = [](Dimension* d) -> int64_t& {
    return d->inWords ? d->periodStride : d->stride;
  };
  std::ranges::stable_sort(dimensions, {},
                           [&](Dimension* d) { return std::pair(stepOf(d), d->stored); });
  const auto words = std::ranges::find_if(buffer.dimensions, &Dimension::inWords);
  buffer.elements = words == buffer.dimensions.end() ? 1 : words->period;
  for (Dimension* dimension : dimensions) {
    stepOf(dimension) = buffer.elements;
    if (dimension->inWords)
      buffer.elements *= dimension->stored / dimension->period;
    else
      buffer.elements *= dimension->period != 0 ? dimension->period : dimension->stored;
  }
}

std::vector<size_t> renumberBuffers(const std::vector<Stage*>& stages) {
  std::vector<size_t> numbers;
  for (Stage* stage : stages)
    stage->forEachAccess([&](Access& access) {
      const auto place =
          static_cast<size_t>(std::ranges::find(numbers, access.buffer) - numbers.begin());
      if (place == numbers.size())
        numbers.push_back(access.buffer);
      access.buffer = place;
    });
  return numbers;
}

} // namespace graft
