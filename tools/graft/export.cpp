#include "frontend/onnx/export.h"
#include "models/training/adapt.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/classifier_model.h"
#include "tools/graft/commands.h"

namespace graft {

void execute(const ExportCommand& command) {
  training::refuseFileOfRun(command.output);
  const ModelOptions& model = command.model;
  const bool fixesBatch = parseDims(model.dims).contains("batch");
  if (!fixesBatch && !isBuiltin(model.source) && training::runOf(model.source))
    training::exportClassifier(loadClassifier(model, {}).module, command.output);
  else
    exportOnnx(loadModel(model), command.output);
}

} // namespace graft
