#include "runtime/training/fitting.h"

#include "runtime/training/data/epoch.h"

#include <algorithm>
#include <utility>

namespace graft::training {
namespace {

/// Batch norm's statistics are too noisy on fewer pictures.
constexpr int64_t smallestPart = 8;
constexpr int64_t enoughNormBatches = 16;

} // namespace

int64_t stepsPerEpoch(const Recipe& recipe, size_t trainingPictures) {
  const auto pictures =
      static_cast<int64_t>(picturesPerEpoch(trainingPictures, recipe.augmentation));
  return std::max<int64_t>(pictures / recipe.batch, 1);
}

void fitBatch(Recipe& recipe, size_t trainingPictures, int64_t parts) {
  const int64_t leastSteps = std::exchange(recipe.smallSets.leastStepsPerEpoch, 0);
  while (stepsPerEpoch(recipe, trainingPictures) < leastSteps &&
         recipe.batch / parts > smallestPart)
    recipe.batch = std::max(recipe.batch / parts / 2, smallestPart) * parts;
}

void fitSchedule(Recipe& recipe, size_t trainingPictures, bool isFineTuning) {
  SmallSets small = std::exchange(recipe.smallSets, {});
  const FineTuning tuning = std::exchange(recipe.fineTuning, {});
  const auto prefer = [&](auto value, auto& field) {
    if (isFineTuning && value > 0)
      field = value;
  };
  prefer(tuning.learningRate, recipe.schedule.learningRate);
  prefer(tuning.weightScale, recipe.objective.optimiser.weightScale);
  prefer(tuning.epochs, recipe.epochs);
  prefer(tuning.leastSteps, small.leastSteps);

  const int64_t steps = stepsPerEpoch(recipe, trainingPictures);
  const int64_t needed = (small.leastSteps + steps - 1) / steps;
  const int64_t limit = small.mostEpochs > 0 ? small.mostEpochs : Recipe::mostEpochs;
  recipe.epochs = std::max(recipe.epochs, std::min(needed, limit));

  // Running statistics take about a hundred steps to forget their first values, and until then a
  // deep model answers by chance, whatever it has learnt.
  if (recipe.normBatches == 0 && recipe.epochs * steps < small.measureNormsBelow) {
    recipe.normBatches = enoughNormBatches;
    recipe.objective.reestimateNorms = true;
  }
}

} // namespace graft::training
