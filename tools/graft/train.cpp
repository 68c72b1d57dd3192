#include "models/training/adapt.h"
#include "runtime/error.h"
#include "runtime/training/fitting.h"
#include "runtime/training/loop.h"
#include "tools/graft/calibration.h"
#include "tools/graft/decoding.h"
#include "tools/graft/reporting/report.h"
#include "tools/graft/resume.h"
#include "tools/graft/training_plan.h"

namespace graft {
namespace {

namespace fs = std::filesystem;
using namespace training;

/// Refuses a folder that the command may not write. Gives the text of its record and split, if the
/// command goes on with them.
std::array<std::string, 2> readEarlierRun(const TrainCommand& command) {
  const fs::path& run = command.output;
  if (!isRun(run))
    return {};
  const ModelOptions& model = command.model;
  for (const std::string& input : {model.source, model.training.teacher.source})
    if (const auto source = runOf(input);
        source && !isBuiltin(input) && fs::equivalent(*source, run))
      fail("-o {} is the run that this training starts from or learns from; give another folder, "
           "or only --resume to go on with it",
           run.string());
  if (command.overwrite)
    return {};
  if (!command.resume)
    fail("{} holds a run already; add --resume to go on with it or --overwrite to replace it, or "
         "give another -o",
         run.string());

  const RunRecord record = readRunRecord(run);
  if (!fs::exists(run / run_file::checkpoint) && fs::exists(run / run_file::model) &&
      isFinished(run))
    fail("{} has ended, and without its {} it could only start again and lose its model; "
         "--overwrite does that",
         run.string(), run_file::checkpoint);
  if (const fs::path file = run / run_file::recipe; fs::exists(file))
    if (const auto change = findDifference(loadRecipe(file), record.recipe))
      fail("cannot resume {}: the recipe in {} has changed: {}. Put that back, or start a new run "
           "with another -o",
           run.string(), file.string(), *change);
  return {toJson(record), fs::exists(run / run_file::split) ? toJson(readRunSplit(run)) : ""};
}

/// A run keeps its batch and size in its recipe, which leaves only a built-in's `classes`.
void turnDimsIntoSettings(ModelOptions& model) {
  Dims dims = parseDims(model.dims);
  std::vector<Setting>& settings = model.training.settings;
  if (const auto batch = dims.extract("batch"))
    settings.push_back({"--dim batch=", "batch", std::to_string(batch.mapped())});
  const auto height = dims.extract("height"), width = dims.extract("width");
  if (height.empty() != width.empty())
    fail("give --dim height=N and --dim width=N together, or --size");
  if (height)
    settings.push_back({"--dim height and width ", "model.size",
                        fmt::format("{}x{}", height.mapped(), width.mapped())});
  model.dims.clear();
  for (const auto& [symbol, size] : dims) {
    if (symbol != "classes")
      fail("--dim {}: whatever the model calls them, train takes batch, height and width, and a "
           "built-in's classes",
           symbol);
    model.dims.push_back(fmt::format("{}={}", symbol, size));
  }
}

/// Only the first rank needs to see the run's folder.
std::optional<EarlierRun> findEarlierRun(const TrainCommand& command, Ranks& ranks) {
  auto [record, split] = ranks.isFirst() ? readEarlierRun(command) : std::array<std::string, 2>{};
  ranks.share(record);
  ranks.share(split);
  if (record.empty())
    return std::nullopt;
  return EarlierRun{parseRunRecord(record),
                    split.empty() ? std::nullopt : std::optional(parseSplitRecord(split))};
}

void checkInputsAreNamed(const TrainCommand& command, bool isResumed) {
  if (command.model.source.empty() || command.data.empty())
    fail("{}give MODEL and --data; see 'graft train --help'",
         command.resume
             ? fmt::format("{} holds no run to resume; to start one, ", command.output.string())
             : "");
  if (command.model.source == "-")
    fail("train needs MODEL in a file, so that the run can be resumed");
  for (const auto& [option, path] : {std::pair{"MODEL", command.model.source},
                                     {"--data", command.data},
                                     {"--teacher", command.model.training.teacher.source}})
    if (std::error_code ignored;
        isResumed && !path.empty() && !isBuiltin(path) && !fs::exists(path, ignored))
      fail("cannot resume {}: {} is gone; if it has moved, give {} again", command.output.string(),
           path, option);
}

void teachWithItself(ModelOptions& model, bool isResumed) {
  if (isUntrained(model))
    fail("--precision int8 tunes a trained model; train {} first, and give its run", model.source);
  if (TrainingOptions& training = model.training; !isResumed) {
    if (training.recipe.empty())
      training.recipe = "int8";
    if (!training.hasTeacher()) {
      training.teacher = model;
      training.teacher.dims.clear();
      training.teacher.description.prefix = "--teacher-";
    }
  }
}

void checkSheet(const fs::path& file) {
  if (file.extension() != ".png")
    fail("--sheet {}: give a name that ends in .png", file.string());
  if (std::error_code ignored;
      file.has_parent_path() && !fs::is_directory(file.parent_path(), ignored))
    fail("--sheet {}: there is no folder {}", file.string(), file.parent_path().string());
}

void checkRanksAgree(const RunRecord& own, Ranks& ranks) {
  std::string first = toJson(own);
  ranks.share(first);
  if (const auto change = findDifference(own, parseRunRecord(first)))
    fail("every rank must have the same inputs, but against the first rank's, {}", *change);
}

ExportModel exporterOf(const Module& student) {
  return [&student](const Safetensors& weights, const fs::path& file) {
    std::map<std::string, Array> arrays;
    for (const auto& [name, tensor] : weights.tensors)
      arrays[name] = {DType::F32, tensor.shape, {tensor.bytes.begin(), tensor.bytes.end()}};
    Module trained = student;
    setStates(trained, arrays);
    exportClassifier(trained, file);
  };
}

void announce(const TrainingPlan& plan) {
  const Splits& splits = plan.splits;
  print(fmt::format("{} classes; {} training, {} validation and {} test pictures\n",
                    plan.data.classes.size(), splits.train.size(), splits.validation.size(),
                    splits.test.size()));
  const Recipe &recipe = plan.record.recipe, &asked = plan.record.asked;
  print(fmt::format("epochs: {}; steps in each: {}; batch: {}; highest learning rate: {}\n",
                    recipe.epochs, stepsPerEpoch(recipe, splits.train.size()), recipe.batch,
                    recipe.schedule.learningRate));
  if (recipe.epochs != asked.epochs || recipe.batch != asked.batch ||
      recipe.schedule.learningRate != asked.schedule.learningRate)
    note(fmt::format("the recipe is fitted to this data{}; --epochs, --batch and --learning-rate "
                     "override that",
                     plan.models.isFineTuning ? " and to a trained model" : ""));
  if (splits.validation.empty())
    note("with no validation pictures, the last epoch is the one that is kept");
}

void quantiseStudent(TrainingPlan& plan, const std::string& source) {
  ClassifierModel& student = plan.models.student;
  // An earlier quantised run goes on as it is.
  if (isQuantised(student.module))
    return;
  if (plan.hasNewHead)
    fail("--precision int8 keeps the classes of {}; train it on these first", source);
  std::vector<fs::path> pictures;
  for (const size_t sample : plan.splits.train)
    pictures.push_back(plan.data.samples[sample].file);
  quantiseOn(pictures, *student.preprocessing, student.module, WeightForm::Parameters);
}

void trainOnRank(TrainCommand command, Ranks& ranks) {
  std::optional<RunFolder> folder;
  if (ranks.isFirst())
    folder.emplace(command.output);
  else
    silenceNotes();
  turnDimsIntoSettings(command.model);
  const std::optional<EarlierRun> earlier = findEarlierRun(command, ranks);
  if (earlier)
    command = withRecordedOptions(command, earlier->record);
  checkInputsAreNamed(command, earlier.has_value());
  if (command.model.isInt8())
    teachWithItself(command.model, earlier.has_value());
  const bool hasSheet = folder && !command.sheet.empty();
  if (hasSheet)
    checkSheet(command.sheet);
  const CompileOptions compiling = optionsToRunHere(command.model);
  if (ranks.count() > 1 && compiling.target == Manifest::cuda)
    chooseGpuOfRank();
  if (command.threads == 0)
    command.threads = Ranks::ownProcessors();

  TrainingPlan plan = planRun(command, earlier, ranks);
  const RunRecord& record = plan.record;
  checkRanksAgree(record, ranks);
  if (command.model.isInt8())
    quantiseStudent(plan, command.model.source);
  Module module = plan.models.buildModule(record.recipe);
  std::optional<Checkpoint> start;
  if (folder && earlier && fs::exists(folder->path() / run_file::checkpoint))
    start = readCheckpoint(folder->path() / run_file::checkpoint);
  if (folder)
    announce(plan);

  auto decoding =
      startDecoding(plan.data, record.student.classifier.preprocessing, command.threads);
  std::future<PictureStore> teacherDecoding;
  if (plan.models.teacherHasOwnImage())
    teacherDecoding =
        startDecoding(plan.data, record.teacher->classifier.preprocessing, command.threads);
  const LoadedLibrary library = compileAndLoad(std::move(module), compiling);
  Learner learner(library, command.threads, plan.layout, ranks);
  const PictureStore pictures = decoding.get();
  std::optional<PictureStore> teacherPictures;
  if (teacherDecoding.valid())
    teacherPictures.emplace(teacherDecoding.get());
  // Every thread gives a little to augmenting. If one gave it all, the others would wait for it.
  Batches batches(plan.data, pictures, teacherPictures ? &*teacherPictures : nullptr,
                  plan.layout.size, command.threads);

  // An earlier run is touched only now that no rank can refuse its inputs any more.
  ranks.meet();
  std::optional<Saver> saver;
  if (folder) {
    if (earlier)
      folder->describe(record, plan.splits.record);
    else
      folder->begin(record, plan.splits.record);
    saver.emplace(*folder, plan.data.classes, exporterOf(plan.models.student.module));
  }
  SheetWriter sheet(command.sheet, pictures.preprocessing());
  const Outcome outcome =
      train({record.recipe, plan.splits, plan.layout, command.checkpointSeconds,
             resumeCommand(command.output, ranks.count()), hasSheet ? &sheet : nullptr},
            learner, batches, ranks, saver ? &*saver : nullptr, std::move(start));
  if (folder)
    writeRunReport(*folder, plan.data, outcome.test, command.threads);
}

} // namespace

void execute(const TrainCommand& command) {
  Ranks::together([&](Ranks& ranks) { trainOnRank(command, ranks); });
}

} // namespace graft
