#pragma once

#include "runtime/training/data/augmentation.h"
#include "runtime/training/data/splits.h"
#include "runtime/training/objective.h"
#include "runtime/training/schedule.h"

#include <optional>
#include <string_view>

namespace graft::training {

/// Zeros stand for the model's own size.
struct PictureSize {
  int64_t height = 0, width = 0;
};

/// What picks the epoch that a run keeps, on the validation pictures.
enum class Criterion : uint8_t { Accuracy, MacroF1 };

/// How a recipe gives way to few pictures. Zero switches each part off.
struct SmallSets {
  int64_t leastSteps = 0, mostEpochs = 0, leastStepsPerEpoch = 0, measureNormsBelow = 0;
};

/// What takes the place of the usual values for a model that has been trained. Zero keeps each.
struct FineTuning {
  double learningRate = 0, weightScale = 0;
  int64_t epochs = 0, leastSteps = 0;
};

/// Every choice that decides what a model learns from given data. recipe_keys.cpp names the fields.
struct Recipe {
  static constexpr int64_t mostEpochs = 100'000;

  int64_t epochs = 1, batch = 1, seed = 0;
  PictureSize size;
  Schedule schedule;
  SplitFractions split;
  Augmentation augmentation;
  Objective objective;
  std::vector<std::string> reinitialise;
  bool keepClasses = true;
  bool multiLabel = false;
  Criterion bestBy = Criterion::Accuracy;
  double bestAfter = 0; ///< The share of the epochs that are not candidates.
  bool scoreTest = true;
  int64_t normBatches = 0; ///< From which the norms' statistics are estimated afresh.
  SmallSets smallSets;
  FineTuning fineTuning;
};

/// One change to a recipe, from the command line.
struct Setting {
  std::string option; ///< What was typed before the value, such as `--set epochs=`.
  std::string key, value;
};

std::vector<std::string> recipeNames();

/// Reads a built-in recipe or a TOML file. An empty name is the default recipe.
Recipe loadRecipe(const std::string& nameOrFile);
/// `source` names the text in a refusal.
Recipe parseRecipe(std::string_view toml, const std::string& source);
Recipe withSettings(Recipe recipe, const std::vector<Setting>& settings);
/// Reads `N` or `HEIGHTxWIDTH`. A refusal starts with `option`.
PictureSize parsePictureSize(const std::string& option, const std::string& text);

/// Spells out every key, so that later releases read the same recipe from it.
std::string toToml(Recipe recipe);
/// Such as `epochs is 5, and was 3`.
std::optional<std::string> findDifference(Recipe now, Recipe before);

} // namespace graft::training
