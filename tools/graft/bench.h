#pragma once

#include "tools/graft/commands.h"

#include <nlohmann/json_fwd.hpp>

namespace graft {

/// What `graft bench --json` prints about one entry.
nlohmann::ordered_json timeEntry(const LoadedLibrary& library, const BenchCommand& command);

} // namespace graft
