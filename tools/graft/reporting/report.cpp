#include "tools/graft/reporting/report.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/ranks.h"
#include "tools/graft/commands.h"
#include "tools/graft/explainer.h"
#include "tools/graft/io.h"
#include "tools/graft/load_predictor.h"
#include "tools/graft/pages/run_page.h"
#include "tools/graft/reporting/model_report.h"

#include <algorithm>

namespace graft {
namespace {

namespace fs = std::filesystem;
using namespace training;

constexpr size_t mistakesShown = 12, mostRuns = 100;

/// By its whole path, so that it is never taken for a built-in.
ModelOptions modelOf(const fs::path& run) { return {{.source = fs::absolute(run)}}; }

/// Shows the class that was most wrongly chosen, and the one that was most badly missed.
Mistake explainMistake(Explainer& explainer, const DataSet& data, const Sample& sample) {
  const Explanation likeliest = explainer.explain(sample.file);
  const bool multiLabel = explainer.classifier().multiLabel;
  const std::vector<size_t> predicted = predictedClasses(likeliest.logits, multiLabel);
  std::optional<size_t> wrong, missed;
  for (const size_t label : rankClasses(likeliest.logits)) {
    const bool isTrue = std::ranges::count(sample.labels, label) > 0;
    const bool isPredicted = std::ranges::count(predicted, label) > 0;
    if (isPredicted && !isTrue && !wrong)
      wrong = label;
    if (isTrue && !isPredicted)
      missed = label;
  }
  const auto explain = [&](std::optional<size_t> label) -> std::optional<Explanation> {
    if (!label)
      return std::nullopt;
    return label == likeliest.label ? likeliest : explainer.explain(sample.file, label);
  };
  const fs::path root = fs::is_directory(data.source) ? data.source : data.source.parent_path();
  return {sample.file.lexically_proximate(root), sample.labels, likeliest.seen, explain(wrong),
          explain(missed)};
}

void addWorstMistakes(RunView& run, const DataSet& data, const Score& score, int threads) {
  std::vector<std::pair<size_t, double>> worst(score.mistakes.begin(), score.mistakes.end());
  if (worst.empty())
    return;
  std::ranges::stable_sort(worst, std::greater(), &std::pair<size_t, double>::second);
  worst.resize(std::min(worst.size(), mistakesShown));
  Explainer explainer(modelOf(run.folder), {.featureMaps = false}, threads);
  for (const auto& [sample, loss] : worst)
    run.mistakes.push_back(explainMistake(explainer, data, data.samples.at(sample)));
}

/// The rest of a report needs nothing but the run's own files.
void tryForMistakes(RunView& run, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    run.remark = fmt::format("The mistakes are not shown: {}.", error.what());
    note(fmt::format("the report of {} shows no mistakes: {}", run.folder.string(), error.what()));
  }
}

DataSet findTestPictures(const RunView& run, std::string source, int threads) {
  if (const auto recorded = run.record.options.find("--data");
      source.empty() && recorded != run.record.options.end() && !recorded->second.empty())
    source = recorded->second.front();
  if (std::error_code ignored; !fs::exists(source, ignored))
    fail("the data is no longer at {}; if it has moved, give 'graft report' --data", source);
  const Classifier& classifier = run.record.student.classifier;
  DataSet data = findDataFor(classifier, source, threads);
  const SplitRecord split = readRunSplit(run.folder);
  std::erase_if(data.samples, [&](const Sample& sample) {
    const auto found = split.find(sample.content);
    return found == split.end() || found->second != Side::Test;
  });
  if (data.samples.empty())
    fail("{} has none of the run's test pictures", source);
  useLabels(data, classifier.labels, run.folder.string());
  return data;
}

/// A run does not keep its mistakes, so the test pictures are scored again.
void findMistakes(RunView& run, Score& recorded, const std::string& source, int threads) {
  const DataSet data = findTestPictures(run, source, threads);
  Score score{.multiLabel = recorded.multiLabel};
  Predictor predictor(loadPredictorLibrary(modelOf(run.folder)), threads, run.folder);
  predictAll(predictor, data, threads,
             [&](size_t sample, auto logits, auto targets) { score.add(logits, targets, sample); });
  if (score.total().pictures != recorded.total().pictures)
    run.remark = fmt::format("The data has changed: these are the mistakes on {} test pictures, "
                             "and the run had {}.",
                             score.total().pictures, recorded.total().pictures);
  else if (!std::exchange(run.hasPredictions, true))
    recorded = score;
  addWorstMistakes(run, data, score, threads);
}

fs::path runNamed(const std::string& name) {
  const std::optional<fs::path> run = runOf(name);
  if (!run)
    fail("{} is not a training run's folder; report compares only what 'graft train -o' wrote, "
         "and takes any other model alone",
         name);
  modelOfRun(*run); // Refuses a run that has not ended an epoch.
  return *run;
}

std::string reportOnRuns(const ReportCommand& command) {
  if (!command.modelOption.empty())
    fail("{} is for the page on one model; give one MODEL, or leave it out to compare runs",
         command.modelOption);
  if (command.moreRuns.size() >= mostRuns)
    fail("a report compares up to {} runs; give fewer", mostRuns);
  if (std::error_code ignored; !command.data.empty() && !fs::exists(command.data, ignored))
    fail("--data {}: no such folder or file", command.data);
  const int asked = command.threads.value_or(0);
  const int threads = asked > 0 ? asked : Ranks::ownProcessors();
  std::vector<RunView> runs{readRunView(runNamed(command.model.source))};
  for (const std::string& name : command.moreRuns)
    runs.push_back(readRunView(runNamed(name)));
  for (RunView& run : runs)
    if (run.test && run.test->total().pictures > 0)
      tryForMistakes(run, [&] { findMistakes(run, *run.test, command.data, threads); });
  return runPage(runs);
}

} // namespace

void writeRunReport(const RunFolder& folder, const DataSet& data, const Score& test, int threads) {
  try {
    std::vector<RunView> runs{readRunView(folder.path())};
    tryForMistakes(runs[0], [&] { addWorstMistakes(runs[0], data, test, threads); });
    folder.replace(run_file::report, runPage(runs));
  } catch (const std::exception& error) {
    note(fmt::format("the run has no report, but 'graft report' may make it: {}", error.what()));
  }
}

void execute(const ReportCommand& command) {
  if (!isPageName(command.output))
    fail("-o {}: give a file whose name ends in .html", command.output.string());
  const bool isOnRuns =
      !command.moreRuns.empty() || (runOf(command.model.source) && command.modelOption.empty());
  replaceFile(command.output, isOnRuns ? reportOnRuns(command) : reportOnModel(command));
  print("wrote " + command.output.string() + "\n");
}

} // namespace graft
