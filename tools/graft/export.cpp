#include "frontend/onnx/export.h"
#include "models/training/adapt.h"
#include "runtime/error.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/calibration.h"
#include "tools/graft/classifier_model.h"
#include "tools/graft/commands.h"

namespace graft {

void execute(const ExportCommand& command) {
  training::refuseFileOfRun(command.output);
  const ModelOptions& model = command.model;
  if (!model.precision.empty() && !model.isInt8() && model.precision != "fp32")
    fail("export writes fp32 or int8; give --precision {} when compiling", model.precision);
  const bool fixesBatch = parseDims(model.dims).contains("batch");
  if (!fixesBatch && !isBuiltin(model.source) && training::runOf(model.source))
    training::exportClassifier(withPrecision(loadClassifier(model, {}).module, model),
                               command.output);
  else
    exportOnnx(loadModel(model), command.output);
}

} // namespace graft
