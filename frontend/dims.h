#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace graft {

/// The sizes that a user gave to a model's symbolic dimensions, with `--dim SYMBOL=N`.
using Dims = std::map<std::string, int64_t>;

} // namespace graft
