#include "codegen/cuda/guards.h"

#include <ranges>

namespace graft::cuda {

Guards::Guards(const std::vector<Buffer>& buffers, const BlockStage& block, const Mapping& mapping)
    : buffers_(buffers), block_(block), extents_(coveredExtents(block, mapping)),
      ofResults_(block.bounds), ofTerms_(block.stage.guards) {
  for (size_t axis = 0; axis < block.ownAxes; ++axis)
    if (extents_[axis] > block.extentOf(axis))
      (block.stage.axes[axis].reduces ? termOverruns_ : ofResults_)
          .push_back({Affine::variable(axis), block.extentOf(axis)});
}

bool Guards::isZeroed(const Guard& guard) const {
  return block_.storesZerosOutside && std::ranges::contains(block_.bounds, guard);
}

bool Guards::isTerm(const Access& access) const {
  return std::ranges::any_of(block_.stage.term,
                             [&](const Operation& load) { return &load.access == &access; });
}

std::vector<Guard> Guards::testsOfTerms(const Access& access) const {
  const Stage& stage = block_.stage;
  std::vector<Guard> tests = termOverruns_;
  // Where the padding holds something, its weights count.
  if (isTerm(access) && (stage.fill == 0 || &access == &stage.term[0].access))
    tests.insert_range(tests.begin(), ofTerms_);
  const bool isShared = buffers_[access.buffer].place == Buffer::Place::Scratch;
  std::erase_if(tests, [&](const Guard& guard) {
    return !follows(block_, access, guard) || (isShared && block_.haloStandsFor(guard, access));
  });
  return tests;
}

Interval Guards::reach(const Access& access, std::vector<Guard> tests) const {
  tests.append_range(hoistedOfResults_);
  if (isTerm(access))
    tests.append_range(hoistedOfTerms_);
  const auto clipped = [&](const Affine& index, Interval range) {
    for (const Guard& test : tests)
      if (test.index == index)
        range = {std::max<int64_t>(range.low, 0), std::min(range.high, test.extent - 1)};
    return range;
  };
  Interval offsets{0, 0};
  for (const auto& [index, dimension] :
       std::views::zip(access.index, buffers_[access.buffer].dimensions)) {
    const Interval range = clipped(index, index.range([&](size_t axis) {
      return clipped(Affine::variable(axis), {0, extents_[axis] - 1});
    }));
    offsets.low += range.low * dimension.stride;
    offsets.high += range.high * dimension.stride;
  }
  return offsets;
}

int64_t Guards::elementsReached(const Access& load) const {
  return reach(load, testsOfTerms(load)).high + 1;
}

std::vector<Guard> Guards::of(const Access& access) const {
  const Stage& stage = block_.stage;
  std::vector<Guard> tests = ofResults_;
  std::erase_if(tests, [&](const Guard& guard) { return !follows(block_, access, guard); });
  auto optional = std::ssize(tests);
  tests.append_range(testsOfTerms(access));
  // A spare result may be computed from anything, but for an address or what is being stored.
  if (access.buffer == stage.target.buffer ||
      std::ranges::any_of(stage.accesses(), [](const Access* each) { return bool(each->lookup); }))
    return tests;
  while (optional-- > 0) {
    std::vector<Guard> fewer = tests;
    fewer.erase(fewer.begin() + optional);
    if (reach(access, fewer).within(buffers_[access.buffer].elements))
      tests = std::move(fewer);
  }
  return tests;
}

std::vector<Guard> Guards::hoist(bool ofTerms, const std::function<bool(const Guard&)>& select) {
  std::vector<Guard>& tests = ofTerms ? ofTerms_ : ofResults_;
  const auto taken = std::ranges::stable_partition(
      tests, [&](const Guard& guard) { return !select(guard) || (!ofTerms && isZeroed(guard)); });
  const std::vector<Guard> picked(std::from_range, taken);
  tests.erase(taken.begin(), taken.end());
  (ofTerms ? hoistedOfTerms_ : hoistedOfResults_).append_range(picked);
  return picked;
}

} // namespace graft::cuda
