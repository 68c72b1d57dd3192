#include "runtime/training/recipe_keys.h"

#include "runtime/error.h"

#include <algorithm>
#include <limits>

namespace graft::training {
namespace {

using Integer = RecipeKey::Bounded<int64_t>;
using Real = RecipeKey::Bounded<double>;

template <typename Enum>
RecipeKey::Choice choice(Enum& value, std::vector<std::string_view> names) {
  static_assert(std::is_same_v<std::underlying_type_t<Enum>, uint8_t>);
  return {reinterpret_cast<uint8_t*>(&value), std::move(names)};
}

using Keys = std::vector<RecipeKey>;
constexpr double huge = 1e30, belowOne = 0.999999;
constexpr int64_t mostEpochs = Recipe::mostEpochs, mostSteps = 1'000'000'000;

Real share(double& value) { return {&value, 0, 1}; }

Keys generalKeys(Recipe& recipe) {
  Objective& objective = recipe.objective;
  return {
      {"epochs", Integer{&recipe.epochs, 1, mostEpochs}, "Passes over the training pictures"},
      {"batch", Integer{&recipe.batch, 1, 65'536}, "Pictures in one step, over all ranks"},
      {"seed", Integer{&recipe.seed, 0, std::numeric_limits<int64_t>::max()},
       "Decides new weights, order, augmentation and dropout, but not the split"},
      {"loss", choice(objective.loss, {"cross-entropy", "binary-cross-entropy"}), "On the labels"},
      {"label_smoothing", Real{&objective.labelSmoothing, 0, belowOne},
       "The share of each target that is spread over the classes"},
      {"best_by", choice(recipe.bestBy, {"accuracy", "macro-f1"}), "Picks the epoch that is kept"},
      {"best_after", share(recipe.bestAfter),
       "The epochs in this first share of the run are passed over"},
      {"multi_label", &recipe.multiLabel,
       "A picture may have several labels; implies binary-cross-entropy and macro-f1"},
  };
}

Keys modelKeys(Recipe& recipe) {
  Objective& objective = recipe.objective;
  return {
      {"model.size", &recipe.size, "[height, width] of the input; [] is the model's own"},
      {"model.freeze", &objective.freeze, "Layers that do not learn, such as \"features.0\""},
      {"model.reinitialise", &recipe.reinitialise, "Layers that start afresh"},
      {"model.keep_classes", &recipe.keepClasses, "Keeps known classes that the data lacks"},
      {"model.dropout", &objective.dropout, "Applies the model's dropout layers"},
      {"model.norm_momentum", share(objective.normMomentum),
       "How far one step moves the running statistics"},
      {"model.norm_batches", Integer{&recipe.normBatches, 0, mostSteps},
       "Batches of unchanged pictures that give each epoch's model its statistics; 0 is off"},
      {"model.average_decay", Real{&objective.averageDecay, 0, belowOne},
       "Of a running average of the weights, which is validated and kept; 0 is off"},
  };
}

Keys optimiserKeys(Recipe& recipe) {
  Optimiser& optimiser = recipe.objective.optimiser;
  Schedule& schedule = recipe.schedule;
  return {
      {"optimiser.kind", choice(optimiser.kind, {"sgd", "adam", "adamw"}), "As in PyTorch"},
      {"optimiser.momentum", Real{&optimiser.momentum, 0, belowOne}, "For Adam, beta 1"},
      {"optimiser.beta2", Real{&optimiser.beta2, 0, belowOne}, "Adam's"},
      {"optimiser.epsilon", Real{&optimiser.epsilon, 1e-30, 1}, "Adam's"},
      {"optimiser.weight_decay", Real{&optimiser.weightDecay, 0, huge},
       "Decoupled in adamw, and added to the gradient in the others"},
      {"optimiser.decay_norms_and_biases", &optimiser.decayNormsAndBiases,
       "Whether weight decay covers them"},
      {"optimiser.weight_scale", Real{&optimiser.weightScale, 0, huge},
       "Weights larger than this take larger steps, in proportion; 0 is off"},

      {"schedule.kind", choice(schedule.kind, {"one-cycle", "cosine", "constant", "warm-cosine"}),
       "How the learning rate changes"},
      {"schedule.learning_rate", Real{&schedule.learningRate, 0, huge}, "The highest"},
      {"schedule.warm_up", share(schedule.warmUp),
       "The share of one-cycle and warm-cosine in which the rate rises"},
  };
}

Keys fittingKeys(Recipe& recipe) {
  SmallSets& small = recipe.smallSets;
  FineTuning& tuning = recipe.fineTuning;
  return {
      {"small_sets.least_steps",
       Integer{&small.leastSteps, 0, mostSteps},
       "Epochs are added until the run has this many steps; 0 is off",
       {"epochs"}},
      {"small_sets.most_epochs", Integer{&small.mostEpochs, 0, mostEpochs},
       "No epochs are added past this many; 0 is no limit"},
      {"small_sets.least_steps_per_epoch",
       Integer{&small.leastStepsPerEpoch, 0, mostSteps},
       "The batch is halved, down to 8, until an epoch has this many; 0 is off",
       {"batch"}},
      {"small_sets.measure_norms_below",
       Integer{&small.measureNormsBelow, 0, mostSteps},
       "A run of fewer steps switches model.norm_batches on; 0 is off",
       {"model.norm_batches"}},

      {"fine_tuning.learning_rate",
       Real{&tuning.learningRate, 0, huge},
       "For a model that has been trained, in place of the schedule's; 0 is off",
       {"schedule.learning_rate"}},
      {"fine_tuning.weight_scale",
       Real{&tuning.weightScale, 0, huge},
       "Likewise, in place of the optimiser's",
       {"schedule.learning_rate", "optimiser.weight_scale"}},
      {"fine_tuning.epochs",
       Integer{&tuning.epochs, 0, mostEpochs},
       "Likewise, in place of epochs",
       {"epochs"}},
      {"fine_tuning.least_steps",
       Integer{&tuning.leastSteps, 0, mostSteps},
       "Likewise, in place of small_sets.least_steps",
       {"epochs", "small_sets.least_steps"}},
  };
}

Keys splitKeys(Recipe& recipe) {
  return {
      {"split.validation", share(recipe.split.validation),
       "The share of each class that picks the best epoch"},
      {"split.test", share(recipe.split.test), "The share that is scored once, at the end"},
      {"split.score_test", &recipe.scoreTest, "false leaves it unseen, while a recipe is tuned"},
  };
}

Keys augmentationKeys(Recipe& recipe) {
  Augmentation& changes = recipe.augmentation;
  return {
      {"augmentation.rotation", Real{&changes.rotation, 0, 180}, "Degrees, either way"},
      {"augmentation.smallest_scale", Real{&changes.smallestScale, 0.1, 10}, "Below 1 shrinks"},
      {"augmentation.largest_scale", Real{&changes.largestScale, 0.1, 10}, "Above 1 enlarges"},
      {"augmentation.flip", &changes.flip, "Mirrors half of the pictures, left to right"},
      {"augmentation.vertical_flip", &changes.verticalFlip, "Likewise, top to bottom"},
      {"augmentation.quarter_turns", &changes.quarterTurns, "By 0, 90, 180 or 270 degrees"},
      {"augmentation.smallest_crop", Real{&changes.smallestCrop, 0.01, 1},
       "The least share of the area that a crop takes"},
      {"augmentation.crop_aspect", Real{&changes.cropAspect, 1, 4},
       "A crop is up to this many times wider or taller"},
      {"augmentation.shift", Real{&changes.shift, 0, 0.5}, "A share of each side, either way"},
      {"augmentation.border", choice(changes.border, {"black", "reflect"}),
       "What lies outside a picture"},
      {"augmentation.brightness", share(changes.brightness), "Its factor is within this of 1"},
      {"augmentation.contrast", share(changes.contrast), "Likewise"},
      {"augmentation.saturation", share(changes.saturation), "Likewise"},
      {"augmentation.hue", Real{&changes.hue, 0, 0.5}, "A share of a full turn, either way"},
      {"augmentation.weather", &changes.weather,
       "Adds a copy of each picture in rain, fog or strong sunlight"},
      {"augmentation.erasing",
       choice(changes.erasing, {"none", "cutout", "random-erasing", "gridmask"}),
       "Hides random parts"},
      {"augmentation.erasing_probability", share(changes.erasingProbability),
       "The share of pictures that it takes"},
      {"augmentation.keep", choice(changes.keep, {"none", "erase", "paste", "both"}),
       "KeepAugment's form"},
      {"augmentation.keep_probability", share(changes.keepProbability),
       "The share of pictures that it takes"},
      {"augmentation.keep_quantile", share(changes.keepQuantile),
       "A region is erased only below this quantile of importance, and pasted only above"},
      {"augmentation.region_size", Real{&changes.regionSize, 0.05, 0.9},
       "The side of Cutout's and KeepAugment's region, as a share of the picture's"},
      {"augmentation.mixup", Real{&changes.mixup, 0, 10},
       "Its beta distribution's alpha; 0 is off"},
      {"augmentation.cutmix", Real{&changes.cutmix, 0, 10}, "Likewise"},
      {"augmentation.mix_probability", share(changes.mixProbability),
       "The share of pictures that are mixed"},
      {"augmentation.balance", share(changes.balance),
       "0 draws every picture equally often, and 1 every class"},
  };
}

Keys distillationKeys(Recipe& recipe) {
  Distillation& distillation = recipe.objective.distillation;
  return {
      {"distillation.label_weight", Real{&distillation.labelWeight, 0, huge},
       "Of the loss on the labels, where there is a teacher"},
      {"distillation.category_weight", Real{&distillation.categoryWeight, 0, huge},
       "Of the loss on the teacher's logits"},
      {"distillation.feature_weight", Real{&distillation.featureWeight, 0, huge},
       "Of the loss on its taps"},
      {"distillation.relation_weight", Real{&distillation.relationWeight, 0, huge},
       "Of the loss on the products of its taps' tokens"},
      {"distillation.passed_weight", share(distillation.passedWeight),
       "Multiplies those three for a picture on which the student does better"},
      {"distillation.temperature", Real{&distillation.temperature, 0.01, 1000},
       "Divides the logits in the category loss"},
      {"distillation.standardise_logits", &distillation.standardiseLogits,
       "First brings each picture's to a mean of 0 and a variance of 1"},
      {"distillation.scale_taps", &distillation.scaleTaps,
       "Divides each of the teacher's taps by its root mean square"},
      {"distillation.standardise_taps",
       choice(distillation.standardiseTaps, {"none", "channels", "tokens"}),
       "What gets a mean of 0 and a variance of 1 in both models' taps"},
      {"distillation.default_taps", choice(distillation.defaultTaps, {"blocks", "last", "stages"}),
       "Where taps are found"},
      {"distillation.resize_taps", &distillation.resizeTaps,
       "Lets them pair grids of which neither divides the other"},
      {"distillation.teacher_taps", &distillation.teacherTaps, "Layers; [] finds them"},
      {"distillation.student_taps", &distillation.studentTaps, "One for each of the teacher's"},
  };
}

} // namespace

std::vector<RecipeKey> keysOf(Recipe& recipe) {
  Keys keys;
  for (const auto part : {generalKeys, modelKeys, optimiserKeys, fittingKeys, splitKeys,
                          augmentationKeys, distillationKeys})
    std::ranges::move(part(recipe), std::back_inserter(keys));
  return keys;
}

void settle(Recipe& recipe) {
  recipe.objective.saliency = recipe.augmentation.keep != Augmentation::Keep::None;
  recipe.objective.reestimateNorms = recipe.normBatches > 0;
  if (recipe.multiLabel) {
    recipe.objective.loss = Objective::Loss::BinaryCrossEntropy;
    recipe.bestBy = Criterion::MacroF1;
  }
  if (recipe.split.validation + recipe.split.test >= 1)
    fail("split.validation ({}) and split.test ({}) leave nothing to train on",
         recipe.split.validation, recipe.split.test);
  if (recipe.augmentation.smallestScale > recipe.augmentation.largestScale)
    fail("augmentation.smallest_scale ({}) is above augmentation.largest_scale ({})",
         recipe.augmentation.smallestScale, recipe.augmentation.largestScale);
}

} // namespace graft::training
