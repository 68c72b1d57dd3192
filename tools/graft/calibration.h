#pragma once

#include "codegen/calibration/quantise.h"
#include "tools/graft/model.h"

namespace graft {

/// The model as `--precision int8` and `--calibrate` ask for it. It says what that cost.
Module withPrecision(Module module, const ModelOptions& options);

/// Quantises a classifier on some of these pictures, and says what that cost.
void quantiseOn(std::vector<std::filesystem::path> pictures, const Preprocessing& preprocessing,
                Module& module, WeightForm form = WeightForm::Levels);

} // namespace graft
