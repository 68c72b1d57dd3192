#pragma once

#include "tools/graft/commands.h"

namespace graft {

/// Compiles the model, times it if it can run here, and gives the page on it.
std::string reportOnModel(const ReportCommand& command);

} // namespace graft
