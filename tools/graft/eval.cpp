#include "runtime/error.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/data/picture.h"
#include "runtime/training/data/text.h"
#include "runtime/training/ranks.h"
#include "runtime/training/run_folder.h"
#include "runtime/training/score_json.h"
#include "tools/graft/commands.h"
#include "tools/graft/load_predictor.h"
#include "tools/graft/score_table.h"
#include "tools/graft/timing.h"

namespace graft {
namespace {

using namespace training;

constexpr double secondsOfTiming = 0.25;
constexpr size_t mostClassesInMatrix = 1000;

struct Cost {
  std::optional<int64_t> parameters;
  int64_t multiplyAdds = 0; ///< For one picture.
  size_t batch = 1;
  double milliseconds = 0; ///< For a batch.
  bool isOnGpu = false;
};

struct Evaluation {
  std::vector<std::string> labels;
  size_t leftOut = 0;
  Score all;
  /// Where the run is known: its `test` and `validation` pictures, and `other` ones.
  std::map<std::string, Score> parts;
  Cost cost;
};

std::optional<SplitRecord> splitOf(const EvalCommand& command) {
  const bool isNamed = !command.split.empty();
  if (const auto run = runOf(isNamed ? command.split : command.model.source))
    return readRunSplit(*run);
  if (isNamed)
    fail("--split {} is not a training run's folder", command.split);
  return std::nullopt;
}

const char* partOf(const Sample& sample, const SplitRecord& split) {
  const auto found = split.find(sample.content);
  return found == split.end() ? "other" : found->second == Side::Test ? "test" : "validation";
}

Evaluation evaluate(const EvalCommand& command, const LoadedLibrary& library,
                    const std::optional<SplitRecord>& split) {
  const int threads = command.threads > 0 ? command.threads : Ranks::ownProcessors();
  Predictor predictor(library, threads, command.model.source);
  const Classifier& classifier = predictor.classifier();
  DataSet data = findDataFor(classifier, command.data, threads);
  std::ranges::for_each(data.notes, note);
  const Score empty{.multiLabel = classifier.multiLabel};
  Evaluation result{.labels = classifier.labels, .all = empty};
  useLabels(data, result.labels, command.model.source);
  if (split)
    result.leftOut = leaveOutTrained(data, *split);
  else
    note(fmt::format("{} does not say what it was trained on, so every picture counts; --split RUN "
                     "leaves out a run's training pictures",
                     command.model.source));
  if (data.samples.empty())
    fail("the run was trained on every picture of {}; give others", command.data);

  predictAll(predictor, data, threads, [&](size_t sample, auto logits, auto targets) {
    result.all.add(logits, targets);
    if (split)
      result.parts.try_emplace(partOf(data.samples[sample], *split), empty)
          .first->second.add(logits, targets);
  });
  return result;
}

/// On one thread, as `graft bench` times it.
Cost measureCost(const LoadedLibrary& library, const std::string& name) {
  const Manifest& manifest = library.manifest();
  Predictor predictor(library, 1, name);
  Cost cost{.parameters = manifest.parameters,
            .batch = predictor.batch(),
            .isOnGpu = manifest.architecture == Manifest::cuda};
  for (const Manifest::Kernel& kernel : manifest.entries[predictor.entry()].kernels)
    cost.multiplyAdds += kernel.multiplyAdds;
  cost.multiplyAdds /= static_cast<int64_t>(cost.batch);
  const std::vector<float> images(cost.batch * valueCount(predictor.classifier().preprocessing),
                                  0.5F);
  cost.milliseconds =
      quantile(timeCalls(secondsOfTiming, [&] { predictor.run(images, cost.batch); }), 0.5);
  return cost;
}

Json withMatrix(const Score& score, const std::vector<std::string>& labels) {
  Json json = toJson(score, labels);
  Json& matrix = json["confusion_matrix"];
  if (!score.multiLabel && labels.size() <= mostClassesInMatrix)
    for (size_t truth = 0; truth < labels.size(); ++truth)
      for (size_t prediction = 0; prediction < labels.size(); ++prediction)
        matrix[truth].push_back(score.confusion(truth, prediction));
  return json;
}

void printJson(const Evaluation& result) {
  const Cost& cost = result.cost;
  Json json = withMatrix(result.all, result.labels);
  json.update({{"parameters", cost.parameters ? Json(*cost.parameters) : Json()},
               {"multiply_adds", cost.multiplyAdds},
               {"latency_ms", cost.milliseconds},
               {"latency_batch", cost.batch},
               {"training_pictures_left_out", result.leftOut}});
  for (const auto& [name, score] : result.parts)
    json[name] = withMatrix(score, result.labels);
  print(json.dump(2) + "\n");
}

std::string describe(const Cost& cost) {
  return fmt::format("\nparameters  {}\noperations  {:.2f} M multiply-adds a picture\n"
                     "latency     {:.3f} ms for {}, {}\n",
                     cost.parameters ? std::to_string(*cost.parameters)
                                     : "not recorded in this library",
                     static_cast<double>(cost.multiplyAdds) / 1e6, cost.milliseconds,
                     counted(cost.batch, "picture"),
                     cost.isOnGpu ? "with copies to and from the GPU" : "on one thread");
}

void printText(const Evaluation& result) {
  const Score& all = result.all;
  if (result.leftOut > 0)
    print(fmt::format("left out {} that the run was trained on\n",
                      counted(result.leftOut, "picture")));
  if (all.multiLabel)
    print(fmt::format("mean F1 at 0.5 is {}; a picture is correct if every label is\n",
                      percentage(all.macro().f1)));
  print(accuracyHeading + accuracyRow(all.total(), "all"));
  for (const auto& [name, score] : result.parts)
    print(accuracyRow(score.total(),
                      name == "other" ? "new to the run" : "the run's " + name + " split"));
  print(classTable(all, result.labels));
  if (!all.multiLabel)
    print(confusionTable(all, result.labels));
  print(describe(result.cost));
}

} // namespace

void execute(const EvalCommand& command) {
  const std::optional<SplitRecord> split = splitOf(command);
  const LoadedLibrary library = loadPredictorLibrary(command.model);
  Evaluation result = evaluate(command, library, split);
  result.cost = measureCost(library, command.model.source);
  (command.json ? printJson : printText)(result);
}

} // namespace graft
