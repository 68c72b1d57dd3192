#pragma once

#include "runtime/training/outcome.h"
#include "runtime/training/recipe.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace graft::training {

/// Sums over training pictures.
struct Tally {
  /// In the order of a training library's `losses`.
  static constexpr std::array<const char*, 5> lossNames = {"loss", "label_loss", "category_loss",
                                                           "feature_loss", "relation_loss"};

  std::array<double, lossNames.size()> losses{};
  double pictures = 0, correct = 0;

  Tally& operator+=(const Tally& other);
  double loss() const { return losses[0] / pictures; }
  double accuracy() const { return correct / pictures; }
};

struct Epoch {
  int64_t steps = 0;
  Tally training;
  double learningRate = 0; ///< Of its last step.
  double seconds = 0;      ///< With its validation.
  Score::Count validation;
  double validationLoss = 0;
  double validationF1 = 0; ///< The macro average.
};

/// How far a run has come.
struct History {
  std::vector<Epoch> finished;
  Epoch current;
  // These come from the recipe, so they are not stored.
  Criterion criterion = Criterion::Accuracy;
  size_t firstCandidate = 0;

  /// The index of the candidate with the best validation score; of equals, the last. Until there is
  /// one, the last finished epoch.
  size_t best() const;
};

/// Exactly, for a checkpoint.
std::string toJson(const History& history);
/// A refusal gives the cause alone.
History parseHistory(std::string_view json);

/// The text of `metrics.json`, after at least one epoch. A run has an outcome once it has ended.
std::string metricsJson(const History& history, const std::vector<std::string>& labels,
                        const std::optional<Outcome>& outcome);
/// Whether such a text is of a run that has ended.
bool metricsAreFinal(std::string_view json);

} // namespace graft::training
