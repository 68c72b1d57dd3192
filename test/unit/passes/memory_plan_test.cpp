#include "passes/memory_plan.h"

#include "compiler/type.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace graft {
namespace {

constexpr int64_t alignment = 64, steps = 30;

std::vector<Lifetime> randomBlocks(uint64_t seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(bits() % end); };
  std::vector<Lifetime> blocks(below(40));
  for (Lifetime& block : blocks) {
    block.bytes = below(8) == 0 ? 0 : below(5000);
    block.first = below(steps);
    block.last = block.first + below(6);
  }
  return blocks;
}

TEST(MemoryPlan, LiveBlocksAreAlignedApartAndInside) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::vector<Lifetime> blocks = randomBlocks(seed);
    const MemoryPlan plan = planMemory(blocks, alignment);
    for (int64_t step = 0; step < steps; ++step) {
      std::vector<bool> taken(plan.bytes / alignment);
      for (size_t i = 0; i < blocks.size(); ++i) {
        if (step < blocks[i].first || step > blocks[i].last)
          continue;
        ASSERT_EQ(plan.offsets[i] % alignment, 0);
        for (int64_t done = 0; done < blocks[i].bytes; done += alignment) {
          const size_t line = (plan.offsets[i] + done) / alignment;
          ASSERT_FALSE(taken.at(line)) << "seed " << seed;
          taken[line] = true;
        }
      }
    }
  }
}

TEST(MemoryPlan, WastesLittleOverTheFullestStep) {
  int64_t planned = 0, needed = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::vector<Lifetime> blocks = randomBlocks(seed);
    Ints alive(2 * steps);
    for (const Lifetime& block : blocks)
      for (int64_t step = block.first; step <= block.last; ++step)
        alive[step] += roundUp(block.bytes, alignment);
    needed += std::ranges::max(alive);
    planned += planMemory(blocks, alignment).bytes;
  }
  EXPECT_LT(planned, needed + needed / 20);
}

TEST(MemoryPlan, AChainTakesTurnsInTwoPlaces) {
  std::vector<Lifetime> chain;
  for (int64_t step = 0; step < 10'000; ++step)
    chain.push_back({100, step, step + 1});
  EXPECT_EQ(planMemory(chain, alignment).bytes, 256);
}

// A list of conflicts would take 20 GB here.
TEST(MemoryPlan, ManyBlocksThatLiveAtOnceLieEndToEnd) {
  constexpr int64_t count = 50'000;
  std::vector<Lifetime> branches;
  for (int64_t step = 0; step < count; ++step)
    branches.push_back({alignment, step, count + step});
  EXPECT_EQ(planMemory(branches, alignment).bytes, count * alignment);
}

} // namespace
} // namespace graft
