#pragma once

#include "frontend/onnx/model.h"

namespace graft::onnx {

/// An op that the file itself defines.
struct Function {
  Subgraph body;
  Attributes defaults;
  std::optional<int64_t> opset;
};

/// By the type of the operations that call them.
using Functions = std::map<std::string, Function>;

/// Replaces each call by the function's nodes, which are named `CALL/NODE`. Refuses recursion.
void inlineFunctions(Model& model, const Functions& functions);

} // namespace graft::onnx
