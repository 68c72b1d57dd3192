#include "runtime/embedded/features.h"
#include "runtime/embedded/picture_input.h"
#include "runtime/embedded/status.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace {

constexpr uint8_t fence = 0xa5;
constexpr size_t fenceBytes = 4096;

GraftPlanes planesOf(const GraftPicture& picture) {
  GraftPlanes planes = {};
  EXPECT_EQ(graftFindPlanes(&picture, &planes), GRAFT_SUCCESS);
  return planes;
}

/// The input for a picture, made in memory of just the sizes that the compiler provides.
std::vector<float> inputOf(const GraftSizing& sizing, const GraftPlanes& picture, size_t features) {
  const GraftPreparation preparation = {sizing, {1, 1, 1}, {0, 0, 0}};
  std::vector<uint8_t> resized(graftResizedBytes(&sizing) + fenceBytes, fence);
  std::vector<uint8_t> scratch(graftInputScratchBytes(&sizing) + fenceBytes, fence);
  std::vector<float> input(3 * sizing.height * sizing.width, -1);
  const GraftInputJob job = {&preparation, picture, features, resized.data(), input.data()};
  graftFillBands(&job, {0, graftBandCount(&job)}, scratch.data());
  for (const std::vector<uint8_t>* memory : {&resized, &scratch})
    EXPECT_EQ(std::count(memory->end() - fenceBytes, memory->end(), fence), fenceBytes);
  return input;
}

TEST(PictureInput, TheLargestPictureFitsTheMemoryThatIsProvided) {
  const std::vector<uint8_t> row(GraftLongestSide * 4, 200);
  for (const int rotation : {0, 90}) {
    GraftPlanes planes = planesOf({.format = GRAFT_FORMAT_RGBX,
                                   .width = GraftLongestSide,
                                   .height = GraftLongestSide,
                                   .planes = {row.data()},
                                   .rotation = rotation});
    planes.planes[0].rowStride = 0; // One row stands for a gigabyte.
    EXPECT_THAT(inputOf({20, 70, 0, 0, 1}, planes, graftProcessorFeatures()), testing::Each(200));
  }
}

TEST(PictureInput, AnySizingFillsTheInputAlikeWithAnyInstructions) {
  std::mt19937 random(1);
  const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % most); };
  std::vector<uint8_t> bytes(400 * 400 * 4);
  std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random()); });
  for (int trial = 0; trial < 200; ++trial) {
    GraftSizing sizing = {upTo(80), upTo(80), 0, 0, trial % 2};
    if (trial % 3 == 0) {
      sizing.coverHeight = sizing.height * upTo(10);
      sizing.coverWidth = sizing.width + upTo(9);
    }
    const GraftPlanes picture = planesOf({.format = upTo(GRAFT_FORMAT_I420),
                                          .width = upTo(trial % 5 ? 400 : 4),
                                          .height = upTo(trial % 7 ? 400 : 4),
                                          .planes = {bytes.data()},
                                          .rotation = 90 * (upTo(4) - 1),
                                          .mirror = upTo(2) - 1});
    const std::vector<float> input = inputOf(sizing, picture, 0);
    ASSERT_GE(std::ranges::min(input), 0) << trial;
    ASSERT_TRUE(input == inputOf(sizing, picture, graftProcessorFeatures())) << trial;
  }
}

} // namespace
