#include "frontend/onnx/export.h"
#include "tools/graft/commands.h"

namespace graft {

void execute(const ExportCommand& command) { exportOnnx(loadModel(command.model), command.output); }

} // namespace graft
