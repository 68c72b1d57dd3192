#pragma once

#include "runtime/training/data/batch_plan.h"
#include "runtime/training/ranks.h"
#include "runtime/training/run_record.h"
#include "tools/graft/commands.h"
#include "tools/graft/training_models.h"

namespace graft {

/// A run that goes on.
struct EarlierRun {
  training::RunRecord record;
  std::optional<training::SplitRecord> split; ///< Missing if it was killed as it began.
};

/// Everything about a training that is decided before pictures are decoded or code is compiled.
struct TrainingPlan {
  training::RunRecord record;
  training::DataSet data; ///< Its classes are the student's labels.
  training::Splits splits;
  training::BatchLayout layout;
  TrainingModels models;
  bool hasNewHead = false;
};

/// Refuses whatever differs from an earlier run.
TrainingPlan planRun(const TrainCommand& command, const std::optional<EarlierRun>& earlier,
                     const training::Ranks& ranks);

} // namespace graft
