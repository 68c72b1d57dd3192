#include "tools/graft/training_plan.h"

#include "models/training/adapt.h"
#include "runtime/error.h"
#include "runtime/training/data/epoch.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/fitting.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/resume.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

using namespace training;

std::string fingerprintOf(const ModelSource& model) {
  std::string fingerprint = model.source;
  if (!isBuiltin(model.source))
    fingerprint =
        toHex(hashFile(isRun(model.source) ? modelOfRun(model.source).string() : model.source));
  return model.weights.empty() ? fingerprint : fingerprint + " " + toHex(hashFile(model.weights));
}

Recipe recipeOf(const ModelOptions& model, const std::optional<EarlierRun>& earlier) {
  const std::string& name = model.training.recipe;
  return withSettings(earlier && name.empty() ? earlier->record.asked : loadRecipe(name),
                      settingsOf(model));
}

int64_t partsOf(const TrainCommand& command, const std::optional<EarlierRun>& earlier, int ranks) {
  if (earlier && command.accumulate == 0 && earlier->record.parts % ranks == 0)
    return earlier->record.parts;
  return int64_t{ranks} * std::max(command.accumulate, 1);
}

Splits splitsOf(const DataSet& data, const TrainCommand& command, const Recipe& recipe,
                const std::optional<EarlierRun>& earlier) {
  if (earlier && earlier->split)
    return splitDataSet(data, recipe.split, {*earlier->split});
  std::vector<SplitRecord> ancestors;
  for (const std::string& source : {command.model.source, command.model.training.teacher.source})
    if (const auto run = runOf(source); run && !isBuiltin(source))
      ancestors.push_back(readRunSplit(*run));
  return splitDataSet(data, recipe.split, ancestors);
}

BatchLayout layoutOf(const RunRecord& record, size_t pictures, const Ranks& ranks) {
  const auto parts = static_cast<size_t>(record.parts);
  const size_t batch =
      std::min<size_t>(record.recipe.batch, picturesPerEpoch(pictures, record.recipe.augmentation));
  return {.size = (batch + parts - 1) / parts,
          .accumulate = parts / ranks.count(),
          .rank = static_cast<size_t>(ranks.rank()),
          .ranks = static_cast<size_t>(ranks.count())};
}

/// Known classes keep their rows of the last layer and, unless any is dropped, their indices.
void fitHead(ClassifierModel& student, const ModelSource& source, const DataSet& data,
             const Recipe& recipe) {
  const std::vector<std::string> known = student.labels;
  const std::vector<std::string> added = classesMissingFrom(data, known);
  if (recipe.keepClasses)
    student.labels.insert(student.labels.end(), added.begin(), added.end());
  else
    student.labels = data.classes;

  const bool fits = known.empty()
                        ? isUntrained(source) && classCount(student.module) == std::ssize(added)
                        : student.labels == known;
  if (!fits)
    replaceHead(student.module, known, student.labels, recipe.seed);
  if (known.empty() && !isUntrained(source))
    note(fmt::format("{} records no classes, so its last layer starts afresh; with --labels, the "
                     "classes that it knows keep their weights",
                     source.source));
  if (!known.empty() && !added.empty())
    note(fmt::format("new classes: {}", fmt::join(added, ", ")));
  if (const size_t absent = student.labels.size() - data.classes.size(); absent > 0)
    note(fmt::format("the data has no pictures of {} of the model's classes, which it will tend to "
                     "forget; --set model.keep_classes=false drops them",
                     absent));
  if (student.labels.size() < 2)
    fail("{} has only the class '{}', and a classifier needs two or more", data.source.string(),
         student.labels.front());
}

/// For a model that knows some of the data's classes, and so may have seen its pictures.
void noteUnknownSplit(const ModelSource& model) {
  if (isBuiltin(model.source) || !runOf(model.source))
    note(fmt::format("{} does not say what it was trained on; if that includes this run's test "
                     "pictures, the score will be too high. A run's folder does say",
                     model.weights.empty() ? model.source : model.weights));
}

RunRecord::Model teacherOf(const TrainingPlan& plan, const ModelSource& source) {
  const Classifier classifier = plan.models.teacher->described(source);
  if (const auto lacking = classesMissingFrom(plan.data, classifier.labels); !lacking.empty())
    fail("the teacher {} lacks these classes: {}; train it on them first", source.source,
         fmt::join(lacking, ", "));
  noteUnknownSplit(source);
  return {fingerprintOf(source), classifier};
}

void checkSameRun(const RunRecord& now, const RunRecord& before, const TrainCommand& command) {
  if (const auto change = findDifference(now, before))
    fail("cannot resume {}: {}. Put that back, or start a new run with another -o",
         command.output.string(), *change);
}

/// Names a change as soon as it shows, before it can cause some other refusal.
void checkSameInputs(const RunRecord& partial, const RunRecord& before,
                     const TrainCommand& command) {
  RunRecord now = before;
  now.asked = partial.asked;
  now.parts = partial.parts;
  now.dataFingerprint = partial.dataFingerprint;
  checkSameRun(now, before, command);
}

} // namespace

TrainingPlan planRun(const TrainCommand& command, const std::optional<EarlierRun>& earlier,
                     const Ranks& ranks) {
  const ModelOptions& model = command.model;
  const ModelSource& teacher = model.training.teacher;
  if (isUntrained(teacher))
    fail("--teacher {} is untrained; train it first, and give its run", teacher.source);

  TrainingPlan plan{{.options = optionsToRecord(command),
                     .settings = settingsOf(model),
                     .asked = recipeOf(model, earlier),
                     .parts = partsOf(command, earlier, ranks.count())}};
  RunRecord& record = plan.record;
  // An earlier run's recipe has been fitted, so fitting leaves it alone.
  Recipe& recipe = record.recipe = earlier ? earlier->record.recipe : record.asked;
  if (!earlier && recipe.batch % record.parts != 0)
    fail("a batch of {} cannot be cut into {} equal parts, for the ranks times --accumulate; give "
         "--batch {}",
         recipe.batch, record.parts, (recipe.batch / record.parts + 1) * record.parts);

  plan.data = findDataSet(command.data, command.threads,
                          recipe.multiLabel ? Labelling::Several : Labelling::One);
  record.dataFingerprint = fingerprint(plan.data);
  if (earlier)
    checkSameInputs(record, earlier->record, command);
  plan.splits = splitsOf(plan.data, command, recipe, earlier);
  std::ranges::for_each(plan.data.notes, note);
  std::ranges::for_each(plan.splits.notes, note);
  if (plan.splits.train.empty())
    fail("{} has no pictures to train on", command.data);
  fitBatch(recipe, plan.splits.train.size(), record.parts);
  plan.layout = layoutOf(record, plan.splits.train.size(), ranks);

  plan.models = TrainingModels::load(model, recipe, static_cast<int64_t>(plan.layout.size),
                                     std::ssize(plan.data.classes));
  fitSchedule(recipe, plan.splits.train.size(), plan.models.isFineTuning);
  ClassifierModel& student = plan.models.student;
  if (student.module.states.empty() && isQuantised(student.module))
    fail("{} is quantised, so its weights cannot learn; train an fp32 model or a built-in, which "
         "may have this one as its --teacher",
         model.source);
  if (!student.preprocessing)
    askForPreprocessing(model.description, model.source);
  if (!isUntrained(model) &&
      classesMissingFrom(plan.data, student.labels).size() < plan.data.classes.size())
    noteUnknownSplit(model);
  const std::vector<std::string> known = student.labels;
  fitHead(student, model, plan.data, recipe);
  plan.hasNewHead = student.labels != known;
  useLabels(plan.data, student.labels, model.source);
  record.student = {fingerprintOf(model), student.described(model)};
  if (plan.models.teacher)
    record.teacher = teacherOf(plan, teacher);
  if (earlier)
    checkSameRun(record, earlier->record, command);
  return plan;
}

} // namespace graft
