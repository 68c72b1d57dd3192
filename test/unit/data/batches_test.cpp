#include "runtime/training/data/batches.h"
#include "runtime/training/data/epoch.h"
#include "runtime/training/data/normalise.h"
#include "runtime/training/data/sheet.h"
#include "test/unit/data/fixture.h"

#include <numeric>

namespace graft::training {
namespace {

using namespace testing;

constexpr Augmentation augmentation{45, 0.95, 1.05, true};

std::vector<size_t> upTo(size_t count) {
  std::vector<size_t> samples(count);
  std::iota(samples.begin(), samples.end(), 0);
  return samples;
}

BatchPlan planOf(size_t count, const BatchLayout& layout, const Augmentation& changes,
                 uint64_t seed, uint64_t epoch, size_t firstStep = 0) {
  return planTraining(drawEpoch({}, upTo(count), count, changes, seed, epoch), layout, firstStep);
}

std::vector<size_t> samplesOf(const BatchPlan& plan) {
  std::vector<size_t> samples;
  for (const auto& batch : plan)
    for (const Draw& draw : batch)
      samples.push_back(draw.sample);
  return samples;
}

TEST(BatchPlans, AnEpochDrawsEverySampleOnceInEqualSteps) {
  const BatchPlan plan = planOf(17, {8}, augmentation, 1, 0);
  EXPECT_THAT(plan, ElementsAre(SizeIs(6), SizeIs(6), SizeIs(5)));
  EXPECT_THAT(samplesOf(plan), UnorderedElementsAreArray(upTo(17)));
  EXPECT_NE(samplesOf(plan), samplesOf(planOf(17, {8}, augmentation, 1, 1)));
  EXPECT_NE(samplesOf(plan), samplesOf(planOf(17, {8}, augmentation, 1 + (1L << 32), 0)));
  EXPECT_EQ(samplesOf(plan), samplesOf(planOf(17, {8}, {}, 1, 0)));
  EXPECT_THAT(planOf(17, {8}, augmentation, 1, 0, 1), ElementsAre(plan[1], plan[2]));
}

TEST(BatchPlans, RanksSeeWhatOneProcessAccumulates) {
  const BatchPlan alone = planOf(21, {.size = 4, .accumulate = 2}, augmentation, 3, 2);
  ASSERT_THAT(alone, AllOf(SizeIs(6), Each(SizeIs(Le(4)))));
  for (size_t rank : {0, 1})
    EXPECT_THAT(planOf(21, {.size = 4, .rank = rank, .ranks = 2}, augmentation, 3, 2),
                ElementsAre(alone[rank], alone[2 + rank], alone[4 + rank]));
  EXPECT_THAT(planOf(1, {.size = 4, .rank = 1, .ranks = 2}, {}, 0, 0), ElementsAre(IsEmpty()));
}

TEST(BatchPlans, EvaluationCountsEverySample) {
  EXPECT_EQ(samplesOf(planEvaluation(upTo(9), {4})), upTo(9));
  EXPECT_THAT(samplesOf(planEvaluation(upTo(9), {4, 1, 0, 2})), ElementsAre(0, 1, 2, 3, 8));
  EXPECT_THAT(samplesOf(planEvaluation(upTo(9), {4, 1, 1, 2})), ElementsAre(4, 5, 6, 7));
}

TEST(BatchPlans, DrawsFillTheirRanges) {
  const std::vector<Draw> draws = planOf(2000, {2000}, augmentation, 0, 0).front();
  const auto [left, right] = std::ranges::minmax(draws, {}, [](Draw d) { return d.warp.degrees; });
  const auto [small, large] = std::ranges::minmax(draws, {}, [](Draw d) { return d.warp.scale; });
  EXPECT_NEAR(left.warp.degrees, -44.8, 0.2);
  EXPECT_NEAR(right.warp.degrees, 44.8, 0.2);
  EXPECT_NEAR(small.warp.scale, 0.951, 0.001);
  EXPECT_NEAR(large.warp.scale, 1.049, 0.001);
  EXPECT_NEAR(std::ranges::count_if(draws, [](Draw d) { return d.warp.flip; }), 1000, 80);
  EXPECT_THAT(planOf(9, {9}, {}, 0, 0), Each(Each(Field(&Draw::warp, Warp()))));
}

// A checkpoint relies on this staying as it is, on every machine.
TEST(BatchPlans, DrawsAndTheirBytesAreFixed) {
  const BatchPlan plan = planOf(6, {6}, augmentation, 7, 3);
  EXPECT_THAT(samplesOf(plan), ElementsAre(5, 3, 1, 0, 4, 2));
  const Preprocessing preprocessing{.height = 20, .width = 50};
  Pixels pixels(valueCount(preprocessing));
  std::iota(pixels.begin(), pixels.end(), 0);
  std::vector<float> tensor(pixels.size());
  normalise(pixels, preprocessing, plan[0][0].warp, {}, tensor.data());
  EXPECT_EQ(toHex(hashBytes({reinterpret_cast<char*>(tensor.data()), 4 * tensor.size()})),
            "abc756dcbee34bed5af0ef558c68c2ab");
}

struct Filling : DataTest {
  Filling() {
    for (int number = 0; number < 5; ++number)
      draw(fmt::format("{}/{}.png", number % 3, number), ".png", number);
    data = findDataSet(folder.path(), 1);
  }

  static std::vector<float> rowOf(const std::vector<float>& tensor, size_t row, size_t values) {
    return {tensor.begin() + row * values, tensor.begin() + (row + 1) * values};
  }

  DataSet data;
  Preprocessing student{.height = 8, .width = 12}, teacher{.height = 6, .width = 6, .mean = {}};
};

TEST_F(Filling, EvaluationHoldsWhatPredictionLoadsAndMasksTheRest) {
  const PictureStore store(data, student, folder.path(), 2);
  Batches batches(data, store, nullptr, 2);
  batches.start(planOf(5, {2}, augmentation, 0, 0));
  batches.next(); // The rest of this plan is dropped.
  batches.start(planEvaluation(upTo(5), {2}));
  std::vector<float> input(valueCount(student));
  const Batch* batch = nullptr;
  for (size_t sample = 0; sample < 5; ++sample) {
    const size_t row = sample % 2;
    if (row == 0)
      batch = batches.next();
    ASSERT_TRUE(batch);
    loadInput(data.samples[sample].file, student, input);
    std::vector<float> target(3);
    target[data.samples[sample].labels[0]] = 1;
    EXPECT_EQ(batch->samples[row], sample);
    EXPECT_EQ(rowOf(batch->image, row, input.size()), input);
    EXPECT_EQ(rowOf(batch->targets, row, 3), target);
  }
  EXPECT_THAT(batch->mask, ElementsAre(1, 0));
  EXPECT_THAT(rowOf(batch->image, 1, input.size()), Each(0));
  EXPECT_THAT(rowOf(batch->targets, 1, 3), Each(0));
  EXPECT_THAT(batch->teacherImage, IsEmpty());
  EXPECT_FALSE(batches.next());
}

TEST_F(Filling, TheTeacherSeesTheSameDrawThroughItsOwnPreprocessing) {
  const PictureStore pictures(data, student, folder.path(), 1);
  const PictureStore teacherPictures(data, teacher, folder.path(), 1);
  const BatchPlan plan = planOf(5, {8}, augmentation, 0, 0);
  Batches batches(data, pictures, &teacherPictures, 8, 2);
  batches.start(plan);
  const Batch& batch = *batches.next();
  EXPECT_THAT(batch.mask, ElementsAre(1, 1, 1, 1, 1, 0, 0, 0));
  for (auto [preprocessing, image] :
       {std::pair(student, &batch.image), {teacher, &batch.teacherImage}})
    for (size_t row = 0; row < 5; ++row) {
      const Draw& draw = plan[0][row];
      std::vector<float> expected(valueCount(preprocessing));
      normalise(loadPixels(data.samples[draw.sample].file, preprocessing), preprocessing, draw.warp,
                {}, expected.data());
      EXPECT_EQ(rowOf(*image, row, expected.size()), expected);
    }
}

TEST_F(Filling, PicturesAndTargetsAreMixedAlikeHoweverTheBatchesAreCut) {
  const PictureStore pictures(data, student, folder.path(), 1);
  const PictureStore teacherPictures(data, teacher, folder.path(), 1);
  for (const Augmentation& changes : {Augmentation{.mixup = 4}, {.cutmix = 4}}) {
    const std::vector<Draw> draws = drawEpoch(data, upTo(5), 5, changes, 0, 0);
    Batches whole(data, pictures, &teacherPictures, 5, 2), single(data, pictures, nullptr, 1);
    whole.start(planTraining(draws, {5}));
    single.start(planTraining(draws, {1}));
    const Batch& batch = *whole.next();
    for (size_t row = 0; row < 4; ++row) {
      EXPECT_EQ(single.next()->image, rowOf(batch.image, row, valueCount(student)));
      const Sample &own = data.samples[draws[row].sample],
                   &other = data.samples[draws[row ^ 1].sample];
      const Mix& mix = draws[row].mix.value();
      float share = 0;
      for (auto [size, image] :
           {std::pair(teacher, &batch.teacherImage), {student, &batch.image}}) {
        std::vector<float> expected(valueCount(size)), partner = expected;
        loadInput(own.file, size, expected);
        loadInput(other.file, size, partner);
        share = 0;
        for (size_t index = 0; index < expected.size(); ++index) {
          const double x = (index % size.width + 0.5) / size.width - mix.region.left;
          const double y = (index / size.width % size.height + 0.5) / size.height - mix.region.top;
          if (x > 0 && x < mix.region.width && y > 0 && y < mix.region.height) {
            expected[index] += mix.share * (partner[index] - expected[index]);
            share += mix.share / expected.size();
          }
        }
        EXPECT_THAT(rowOf(*image, row, expected.size()), Pointwise(FloatNear(1e-5), expected));
      }
      EXPECT_GT(share, 0);
      std::vector<float> targets(3);
      targets[own.labels[0]] += 1 - share;
      targets[other.labels[0]] += share;
      EXPECT_THAT(rowOf(batch.targets, row, 3), Pointwise(FloatNear(1e-5), targets));
    }
  }
}

TEST_F(Filling, EveryLabelOfAPictureIsATarget) {
  data.samples[0].labels = {0, 2};
  const PictureStore pictures(data, student, folder.path(), 1);
  Batches batches(data, pictures, nullptr, 1);
  batches.start(planEvaluation({0}, {1}));
  EXPECT_THAT(batches.next()->targets, ElementsAre(1, 0, 1));
}

TEST_F(Filling, KeepAugmentErasesTheLeastSalientOrPastesTheMost) {
  const PictureStore pictures(data, student, folder.path(), 1);
  const PictureStore teacherPictures(data, teacher, folder.path(), 1);
  Batches batches(data, pictures, &teacherPictures, 1);
  std::vector<float> gradient(valueCount(student));
  std::iota(gradient.begin(), gradient.end(), -1000.0f); // Largest in size at the top left.
  for (bool pastes : {false, true}) {
    const Draw draw{{.warp = {.degrees = 20}}, {}, Keeping{pastes, 0.5, pastes ? 1.0 : 0.0, 0.9}};
    batches.start({{draw}});
    const Batch& batch = *batches.next();
    const std::vector<float> shown = batch.image;
    batches.keep(gradient);
    for (auto [size, image] : {std::pair(student, &batch.image), {teacher, &batch.teacherImage}}) {
      std::vector<float> original(valueCount(size)), expected = original;
      loadInput(data.samples[0].file, size, original);
      normalise(loadPixels(data.samples[0].file, size), size, draw.warp, {}, expected.data());
      if (size == student) {
        EXPECT_EQ(shown, pastes ? original : expected);
      }
      for (int index = 0; index < std::ssize(expected); ++index)
        if ((index % size.width < size.width / 2) == pastes &&
            (index / size.width % size.height < size.height / 2) == pastes)
          expected[index] = pastes ? original[index] : 0;
      EXPECT_EQ(*image, expected);
    }
  }
  EXPECT_REFUSAL(batches.keep(std::span(gradient).first(7)), "does not fit");
}

TEST_F(Filling, ASheetHoldsTheInputsPixelForPixel) {
  const Pixels pixels = [&] {
    Pixels values(valueCount(student));
    std::iota(values.begin(), values.end(), 0);
    return values;
  }();
  std::vector<float> images(9 * pixels.size());
  normalise(pixels, student, {}, {}, &images[8 * pixels.size()]);
  writeSheet(at("new/sheet.png"), images, student);
  const Preprocessing whole{.height = 4 + 3 * (8 + 4), .width = 4 + 3 * (12 + 4)};
  const Pixels sheet = loadPixels(at("new/sheet.png"), whole);
  Pixels ninth;
  for (int y = 28; y < 36; ++y)
    std::copy_n(&sheet[3 * (y * whole.width + 36)], 3 * 12, std::back_inserter(ninth));
  EXPECT_EQ(ninth, pixels);
}

} // namespace
} // namespace graft::training
