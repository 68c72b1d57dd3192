#pragma once

#include "frontend/onnx/import.h"
#include "frontend/onnx/model.h"

namespace graft::onnx {

/// A dimension that the file leaves nameless gets a name, so that `--dim` can set it.
std::string symbolOf(const std::string& input, size_t axis, const std::string& declared);

/// Leaves out initialisers, which files of IR version 3 list as inputs too.
std::vector<Port> callersPorts(const Model& model);

/// The inputs that a caller passes, with each symbolic dimension fixed.
std::vector<op::Input> fixInputs(const Model& model, const Dims& dims, const NoteSink& note);

} // namespace graft::onnx
