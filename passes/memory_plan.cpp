#include "passes/memory_plan.h"

#include "compiler/type.h"
#include "runtime/error.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace graft {
namespace {

/// Ranges of addresses. Those that touch are joined, so a thousand neighbours are passed at once.
class Ranges {
public:
  void add(int64_t start, int64_t end) {
    auto next = startByEnd_.lower_bound(start);
    for (; next != startByEnd_.end() && next->second <= end; next = startByEnd_.erase(next)) {
      start = std::min(start, next->second);
      end = std::max(end, next->first);
    }
    startByEnd_.emplace_hint(next, end, start);
  }

  /// The lowest offset from `offset` on at which so many bytes are free.
  int64_t findGap(int64_t offset, int64_t bytes) const {
    for (auto next = startByEnd_.upper_bound(offset);
         next != startByEnd_.end() && next->second < offset + bytes; ++next)
      offset = next->first;
    return offset;
  }

private:
  std::map<int64_t, int64_t> startByEnd_;
};

/// The addresses that are taken at each step, as a binary tree over the steps.
class Occupancy {
public:
  explicit Occupancy(int64_t steps) : steps_(std::bit_ceil<uint64_t>(steps)), spans_(2 * steps_) {}

  /// Takes the lowest gap that holds the block for all of its life.
  int64_t place(const Lifetime& block) {
    std::vector<const Ranges*> taken;
    forEachSpan(block, [&](const Span& span, bool isCovered) {
      taken.push_back(isCovered ? &span.atSomeStep : &span.throughout);
    });
    int64_t offset = 0;
    for (int64_t before = -1; std::exchange(before, offset) != offset;)
      for (const Ranges* ranges : taken)
        offset = ranges->findGap(offset, block.bytes);
    forEachSpan(block, [&](Span& span, bool isCovered) {
      span.atSomeStep.add(offset, offset + block.bytes);
      if (isCovered)
        span.throughout.add(offset, offset + block.bytes);
    });
    return offset;
  }

private:
  /// Neither holds the blocks that cover a wider span.
  struct Span {
    Ranges throughout, atSomeStep;
  };

  /// Visits the widest spans that the block's life covers, and those above them.
  void forEachSpan(const Lifetime& block, const auto& visit, size_t index = 1) {
    const auto level = static_cast<int>(std::bit_width(index)) - 1;
    const auto length = static_cast<int64_t>(steps_ >> level);
    const int64_t first = static_cast<int64_t>(index - std::bit_floor(index)) * length;
    if (first > block.last || first + length <= block.first)
      return;
    const bool isCovered = block.first <= first && first + length - 1 <= block.last;
    visit(spans_[index], isCovered);
    if (!isCovered)
      for (const size_t child : {2 * index, 2 * index + 1})
        forEachSpan(block, visit, child);
  }

  size_t steps_;
  std::vector<Span> spans_;
};

void checkApart(const std::vector<Lifetime>& blocks, const Ints& offsets) {
  Ints byStart = firstAxes(blocks.size());
  std::ranges::sort(byStart, {}, [&](int64_t block) { return blocks[block].first; });
  std::map<int64_t, int64_t> latestByEnd;
  for (const int64_t block : byStart) {
    const int64_t start = offsets[block], end = start + blocks[block].bytes;
    if (start == end)
      continue;
    for (auto other = latestByEnd.upper_bound(start);
         other != latestByEnd.end() && offsets[other->second] < end;
         other = latestByEnd.erase(other))
      if (blocks[other->second].last >= blocks[block].first)
        fail("the memory plan overlaps two live tensors; this is a fault in Graft");
    latestByEnd[end] = block;
  }
}

} // namespace

MemoryPlan planMemory(const std::vector<Lifetime>& blocks, int64_t alignment) {
  int64_t steps = 1;
  for (const Lifetime& block : blocks)
    steps = std::max(steps, block.last + 1);
  Ints bySize = firstAxes(blocks.size());
  std::ranges::stable_sort(bySize, std::greater(),
                           [&](int64_t block) { return blocks[block].bytes; });
  MemoryPlan plan{Ints(blocks.size())};
  Occupancy occupancy(steps);
  for (const int64_t index : bySize) {
    Lifetime block = blocks[index];
    block.bytes = roundUp(block.bytes, alignment);
    if (block.bytes > 0)
      plan.offsets[index] = occupancy.place(block);
    plan.bytes = std::max(plan.bytes, plan.offsets[index] + block.bytes);
  }
  checkApart(blocks, plan.offsets);
  return plan;
}

} // namespace graft
