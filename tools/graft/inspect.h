#pragma once

#include <string>

namespace graft {

struct InspectCommand {
  std::string source;
};

/// Prints what an ONNX file declares as JSON, with its open dimensions left open.
void execute(const InspectCommand& command);

} // namespace graft
