#include "tools/graft/training_models.h"

#include "models/training/adapt.h"
#include "models/training/training_module.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

using namespace training;

/// For the options that were given without the one that they qualify.
void checkTeacherOptions(const TrainingOptions& options) {
  if (!options.hasTeacher() &&
      (!options.teacher.description.isEmpty() || !options.teacherSize.empty()))
    fail("the options that start with --teacher- need --teacher");
}

/// A network that was exported before any training still has the statistics that norms start with.
bool hasFreshNorms(const Module& model) {
  const auto isFresh = [](double value) { return value == 0 || value == 1; };
  return hasNorms(model) && std::ranges::all_of(model.states, [&](const auto& named) {
           const State& state = named.second;
           return state.trainable || std::ranges::all_of(state.initial.value.reals(), isFresh);
         });
}

void checkLabelling(const ClassifierModel& teacher, const std::string& source,
                    const Recipe& recipe) {
  if (teacher.multiLabel && !recipe.multiLabel)
    fail("the teacher {} gives a picture several labels; add --multi-label", source);
  if (teacher.isRecorded() && !teacher.multiLabel && recipe.multiLabel)
    fail("the teacher {} gives a picture one label; train it with --multi-label first", source);
}

} // namespace

std::vector<Setting> settingsOf(const ModelOptions& options) {
  std::vector<Setting> settings = options.training.settings;
  if (options.description.multiLabel)
    settings.push_back({"--set multi_label=", "multi_label", "true"});
  return settings;
}

TrainingModels TrainingModels::load(const ModelOptions& options, const Recipe& recipe,
                                    int64_t batch, int64_t classes) {
  const TrainingOptions& training = options.training;
  checkTeacherOptions(training);
  const auto seed = static_cast<uint64_t>(recipe.seed);
  const ClassifierRequest ofTeacher{batch,
                                    parsePictureSize("--teacher-size", training.teacherSize)};
  TrainingModels models;
  if (training.hasTeacher() && !isUntrained(training.teacher)) {
    models.teacher = loadClassifier(training.teacher, ofTeacher);
    checkLabelling(*models.teacher, training.teacher.source, recipe);
    if (classes == 0)
      classes = classCount(models.teacher->module);
  }
  models.student = loadClassifier(options, {batch, recipe.size, classes, seed});
  Module& student = models.student.module;
  if (std::exchange(models.student.multiLabel, recipe.multiLabel) && !recipe.multiLabel)
    note(fmt::format("{} gives a picture several labels, and now learns to give one; "
                     "--multi-label keeps it as it is",
                     options.source));
  models.isFineTuning = !isUntrained(options) && !hasFreshNorms(student);
  if (training.hasTeacher() && !models.teacher) {
    note(fmt::format("the teacher {} is untrained, so it serves only to time or check the code",
                     training.teacher.source));
    const PictureSize size{imageShape(student)[2], imageShape(student)[3]};
    models.teacher = loadClassifier(training.teacher,
                                    {batch, training.teacherSize.empty() ? size : ofTeacher.size,
                                     classCount(student), seed + 1});
  }

  if (!recipe.reinitialise.empty())
    reinitialise(student, recipe.reinitialise, seed);
  if (!isBuiltin(options.source) && !hasNorms(student) && !isQuantised(student))
    note(fmt::format("{} has no batch norm. If its exporter folded that into the weights, it is "
                     "fine-tuned as it is; docs/onnx.md gives the export that keeps it",
                     options.source));
  return models;
}

bool TrainingModels::teacherHasOwnImage() const {
  return teacher && teacher->preprocessing && student.preprocessing &&
         teacher->preprocessing != student.preprocessing;
}

Module TrainingModels::buildModule(const Recipe& recipe) {
  student.record();
  if (!teacher)
    return buildTrainingModule(student.module, nullptr, recipe.objective, recipe.seed, note);
  Teacher frozen{teacher->module, teacherHasOwnImage()};
  if (!teacher->labels.empty() && !student.labels.empty())
    selectLogits(frozen.model, teacher->labels, student.labels);
  Module module = buildTrainingModule(student.module, &frozen, recipe.objective, recipe.seed, note);
  if (frozen.ownImage && !teacher->labels.empty())
    module.metadata[std::string(Classifier::teacherMetadataKey)] =
        toJson(Classifier{teacher->labels, *teacher->preprocessing, recipe.multiLabel});
  return module;
}

Module loadTrainingModule(const ModelOptions& options) {
  if (options.isInt8() || !options.calibration.empty())
    fail("a training library is not calibrated; 'graft train --precision int8' tunes a model for "
         "int8");
  const Recipe recipe = withSettings(loadRecipe(options.training.recipe), settingsOf(options));
  Dims dims = parseDims(options.dims);
  dims.emplace("batch", recipe.batch);
  TrainingModels models = TrainingModels::load(options, recipe, dims["batch"], 0);
  ClassifierModel& student = models.student;
  if (const std::optional<ClassifierModel>& teacher = models.teacher) {
    const bool isSameCount = classCount(student.module) == classCount(teacher->module);
    if (student.labels.empty() && isUntrained(options) && isSameCount)
      student.labels = teacher->labels;
    if (student.labels.empty() && !isUntrained(options) && !isSameCount &&
        !teacher->labels.empty()) {
      student.labels = teacher->labels;
      replaceHead(student.module, {}, student.labels, recipe.seed);
      note(fmt::format("{} gets a new last layer, for the teacher's classes", options.source));
    }
    if (student.labels.empty() != teacher->labels.empty())
      note("only one of student and teacher has labels, so classes are matched by position");
    if (!student.preprocessing || !teacher->preprocessing)
      note("the student or the teacher records no preprocessing, so at one size they share the "
           "input 'image'; --mean, --teacher-mean and the like describe them");
  }
  return models.buildModule(recipe);
}

} // namespace graft
