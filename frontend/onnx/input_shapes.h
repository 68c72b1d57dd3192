#pragma once

#include "frontend/onnx/import.h"
#include "frontend/onnx/model.h"

namespace graft::onnx {

/// The inputs that a caller passes, with each symbolic dimension fixed.
std::vector<op::Input> fixInputs(const Model& model, const Dims& dims, const NoteSink& note);

} // namespace graft::onnx
