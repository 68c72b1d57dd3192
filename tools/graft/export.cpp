#include "frontend/onnx/export.h"
#include "models/training/adapt.h"
#include "runtime/error.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/calibration.h"
#include "tools/graft/classifier_model.h"
#include "tools/graft/commands.h"

namespace graft {
namespace {

Module loadRecorded(const ModelOptions& options) {
  ClassifierModel model = loadClassifier(options, {});
  model.record();
  return std::move(model.module);
}

} // namespace

void execute(const ExportCommand& command) {
  training::refuseFileOfRun(command.output);
  const ModelOptions& model = command.model;
  if (!model.precision.empty() && !model.isInt8() && model.precision != "fp32")
    fail("export writes fp32 or int8; give --precision {} when compiling", model.precision);
  const bool fixesBatch = parseDims(model.dims).contains("batch");
  // Quantising folds the layers anyway, so a built-in loses nothing by getting an open batch too.
  const bool opensBatch =
      !fixesBatch &&
      (isBuiltin(model.source) ? model.isInt8() : training::runOf(model.source).has_value());
  Module module = opensBatch ? withPrecision(loadRecorded(model), model) : loadModel(model);
  // Training leaves its weights as reals, to be rounded in each call.
  if (isQuantised(module) && !module.states.empty())
    for (const char* pass : {"freeze", "fold"})
      runPass(pass, module);
  if (opensBatch)
    training::exportClassifier(module, command.output);
  else
    exportOnnx(module, command.output);
}

} // namespace graft
