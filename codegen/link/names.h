#pragma once

#include "codegen/link/image.h"

#include <array>

namespace graft {

/// The calls that every library has, after `NAME_`. runtime/embedded/exports.c defines them.
constexpr auto commonCalls =
    std::to_array<std::string_view>({"workspace_bytes", "create", "destroy", "call", "profile",
                                     "threads", "variant", "error_string"});

/// The common calls and then the entries. Refuses an entry whose name cannot be a call's.
std::vector<std::string> publicCalls(const LibraryImage& image);

/// A lower-case C identifier for a tensor that is no keyword, type or common macro. `role`, such as
/// `input`, stands in or goes first where the name alone will not do.
std::string parameterName(std::string_view tensorName, std::string_view role);

} // namespace graft
