#pragma once

#include "models/own_model.h"

#include <vector>

namespace graft {

/// The whole of the `graft` program, for a `main` to return. Its commands take the names of
/// `models` as they do the built-ins'. Call it once: it changes how the process handles signals.
int runCommandLine(int argc, char** argv, const std::vector<OwnModel>& models = {});

} // namespace graft
