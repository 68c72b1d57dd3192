#include "codegen/plan/sharing.h"

#include "codegen/plan/plan.h"

namespace graft {

double largestShare(const Stage& stage, size_t number, const std::vector<TiledDimension>& tiling,
                    int64_t strips, int64_t threads) {
  if (tiling.empty())
    return 1;
  const size_t stripLevel = stripLevelOf(tiling);
  const auto workBefore = [&](int64_t task) {
    double work = 0;
    for (size_t level = stripLevel + 1; level-- > 0;) {
      const Span& span = tiling[level].spans[number];
      const int64_t parts = level == stripLevel ? strips : tiling[level].tiles,
                    part = level == 0 ? task : task % parts,
                    step = span.step * ceilDiv(tiling[level].tiles, parts),
                    extent = stage.axes[span.axis].extent, start = std::min(part * step, extent);
      work = (static_cast<double>(start) +
              work * static_cast<double>(std::min(step, extent - start))) /
             static_cast<double>(extent);
      task /= parts;
    }
    return work;
  };
  const int64_t tasks = tasksOf(tiling, strips), sharers = std::min(tasks, threads);
  double largest = 0;
  for (int64_t thread = 0; thread < sharers; ++thread)
    largest = std::max(largest, workBefore(tasks * (thread + 1) / sharers) -
                                    workBefore(tasks * thread / sharers));
  return largest;
}

double bytesCrossingCores(const Program& program, std::span<const Stage> stages,
                          const std::vector<TiledDimension>& tiling,
                          const std::set<size_t>& inScratch) {
  std::set<size_t> crossing;
  for (size_t number = 0; number < stages.size(); ++number)
    for (const Access* access : stages[number].accesses()) {
      const Buffer& buffer = program.buffers[access->buffer];
      if (buffer.place == Buffer::Place::Constant || buffer.exact ||
          inScratch.contains(access->buffer))
        continue;
      const auto strideOf = [&](size_t axis) {
        return std::abs(strideAlong(buffer, *access, axis));
      };
      if (tiling.empty() ||
          std::ranges::any_of(firstAxes(stages[number].axes.size()), [&](size_t axis) {
            return strideOf(axis) > strideOf(tiling[0].spans[number].axis);
          }))
        crossing.insert(access->buffer);
    }
  double bytes = 0;
  for (size_t buffer : crossing)
    bytes += static_cast<double>(program.buffers[buffer].bytes());
  return bytes;
}

} // namespace graft
