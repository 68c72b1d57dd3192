#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace graft {

/// The sizes that a user gave to a model's symbolic dimensions, with `--dim SYMBOL=N`.
using Dims = std::map<std::string, int64_t>;

/// Refuses a size that is out of range, or is for none of the model's `symbols`.
void checkDims(const Dims& dims, const std::set<std::string>& symbols);

} // namespace graft
