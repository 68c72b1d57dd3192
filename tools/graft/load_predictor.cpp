#include "tools/graft/load_predictor.h"

#include "runtime/error.h"
#include "runtime/training/data/batches.h"
#include "tools/graft/batches.h"
#include "tools/graft/calibration.h"
#include "tools/graft/classifier_model.h"
#include "tools/graft/decoding.h"

#include <numeric>

namespace graft {

using namespace training;

Module loadTrained(const ModelOptions& model) {
  if (isUntrained(model))
    fail("{} is untrained; give a run, a compiled library, or --weights", model.source);
  ClassifierModel classifier = loadClassifier(model, {.batch = 1});
  classifier.described(model);
  classifier.record();
  return std::move(classifier.module);
}

LoadedLibrary loadPredictorLibrary(const ModelOptions& model) {
  if (isLibraryFolder(model.source) && !isBuiltin(model.source)) {
    checkNothingToCompile(model);
    return LoadedLibrary(model.source);
  }
  const CompileOptions options = optionsToRunHere(model);
  return compileAndLoad(withPrecision(loadEachBatchSize(model, loadTrained), model), options);
}

DataSet findDataFor(const Classifier& classifier, const std::filesystem::path& source,
                    int threads) {
  return findDataSet(source, threads, classifier.multiLabel ? Labelling::Several : Labelling::One);
}

void predictAll(Predictor& predictor, const DataSet& data, int threads,
                const PredictionSink& take) {
  const PictureStore pictures =
      startDecoding(data, predictor.classifier().preprocessing, threads).get();
  std::vector<size_t> samples(data.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  Batches batches(data, pictures, nullptr, predictor.batch());
  batches.start(planEvaluation(samples, {.size = predictor.batch()}));
  const size_t classes = data.classes.size();
  while (const Batch* batch = batches.next()) {
    predictor.run(batch->image, batch->samples.size());
    for (size_t row = 0; row < batch->samples.size(); ++row)
      take(batch->samples[row], predictor.logits(row),
           std::span(batch->targets).subspan(row * classes, classes));
  }
}

} // namespace graft
