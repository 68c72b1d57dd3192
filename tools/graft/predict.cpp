#include "runtime/training/data/labels.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/text.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/explainer.h"
#include "tools/graft/load_predictor.h"
#include "tools/graft/pages/explanation_files.h"
#include "tools/graft/predictions.h"

namespace graft {
namespace {

using namespace training;

/// The page holds them all, at about 100 kB each.
constexpr size_t mostExplanations = 1000;

bool isModelFolder(const std::string& path) {
  if (!isLibraryFolder(path))
    return isRun(path);
  try {
    loadManifest(path);
    return true;
  } catch (const std::runtime_error&) {
    return false; // Then it was meant as a folder of pictures.
  }
}

/// Takes the runs and libraries from the front of the pictures.
std::vector<ModelOptions> takeModels(PredictCommand& command) {
  std::vector<ModelOptions> models{command.model};
  std::vector<std::string>& pictures = command.pictures;
  for (; !pictures.empty() && isModelFolder(pictures.front()); pictures.erase(pictures.begin())) {
    const std::string& folder = pictures.front();
    ModelOptions& other = models.emplace_back(command.model);
    static_cast<ModelSource&>(other) = {.source = isBuiltin(folder) ? "./" + folder : folder};
  }
  if (pictures.empty())
    fail("give a PICTURE after the runs; see 'graft predict --help'");
  return models;
}

/// A folder stands for the pictures in it, at any depth.
std::vector<std::string> withFoldersOpened(const std::vector<std::string>& paths) {
  std::vector<std::string> pictures;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
      pictures.push_back(path);
      continue;
    }
    const std::vector<std::filesystem::path> found = picturesUnder(path);
    if (found.empty())
      fail("{} is a folder with no pictures in it", path);
    pictures.insert(pictures.end(), found.begin(), found.end());
  }
  return pictures;
}

void predictWith(const ModelOptions& model, const PredictCommand& command, Predictions& predictions,
                 bool isLast) {
  Predictor predictor(loadPredictorLibrary(model), command.threads, model.source);
  const Classifier& classifier = predictor.classifier();
  const size_t values = valueCount(classifier.preprocessing);
  std::vector<float> images(predictor.batch() * values);
  for (size_t next = 0; next < command.pictures.size();) {
    std::vector<size_t> batch;
    for (; next < command.pictures.size() && batch.size() < predictor.batch(); ++next)
      try {
        loadInput(command.pictures[next], classifier.preprocessing,
                  std::span(images).subspan(batch.size() * values, values));
        batch.push_back(next);
      } catch (const Error& error) {
        predictions.addFault(error.what());
      }
    predictor.run(images, batch.size());
    for (size_t row = 0; row < batch.size(); ++row)
      predictions.add(batch[row], model.source, classifier, predictor.logits(row));
    if (isLast)
      predictions.printUpTo(next);
  }
}

std::optional<size_t> findClass(const std::string& name, const Classifier& classifier,
                                const std::string& model) {
  if (name.empty())
    return std::nullopt;
  const std::vector<std::string>& labels = classifier.labels;
  const auto found = std::ranges::find(labels, normalName(name), normalName);
  if (found == labels.end())
    fail("--class {}: {} has no such class; it has {}", name, model, quoteSome(labels));
  return found - labels.begin();
}

Json camJson(const Explanation& explanation, const Classifier& classifier) {
  const auto& [size, values] = explanation.cam;
  Json rows;
  for (auto row = values.begin(); row != values.end(); row += size.width)
    rows.push_back(std::vector(row, row + size.width));
  return {{"explained", classifier.labels[explanation.label]}, {"grad_cam", rows}};
}

void explainWith(const std::vector<ModelOptions>& models, const PredictCommand& command,
                 Predictions& predictions) {
  if (models.size() * command.pictures.size() > mostExplanations)
    fail("--explain takes up to {} pictures, counting each once for every run; give fewer",
         mostExplanations);
  ExplanationFiles files(*command.explain);
  std::vector<Explainer> explainers;
  std::vector<std::optional<size_t>> labels;
  for (const ModelOptions& model : models) {
    const ExplanationRequest request{.camLayer = command.camLayer,
                                     .featureLayers = command.featureLayers};
    const Explainer& explainer = explainers.emplace_back(model, request, command.threads);
    labels.push_back(findClass(command.explainedClass, explainer.classifier(), model.source));
  }
  for (size_t picture = 0; picture < command.pictures.size(); ++picture) {
    std::vector<ExplanationFiles::Column> columns;
    for (size_t index = 0; index < models.size(); ++index)
      try {
        const Classifier& classifier = explainers[index].classifier();
        Explanation found = explainers[index].explain(command.pictures[picture], labels[index]);
        if (predictions.add(picture, models[index].source, classifier, found.logits,
                            camJson(found, classifier)))
          columns.push_back({models[index].source, classifier, std::move(found)});
      } catch (const Error& error) {
        predictions.addFault(error.what());
      }
    if (!columns.empty())
      files.add(command.pictures[picture], columns);
    predictions.printUpTo(picture + 1);
  }
  if (const auto file = files.write())
    note("wrote " + file->string());
}

} // namespace

void execute(const PredictCommand& given) {
  PredictCommand command = given;
  const std::vector<ModelOptions> models = takeModels(command);
  command.pictures = withFoldersOpened(command.pictures);
  Predictions predictions(command, models.size() > 1);
  if (command.explain)
    explainWith(models, command, predictions);
  else
    for (const ModelOptions& model : models)
      predictWith(model, command, predictions, &model == &models.back());
  predictions.finish();
}

} // namespace graft
