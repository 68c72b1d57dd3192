#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace graft {

/// The sizes that a user gave to a model's symbolic dimensions, with `--dim SYMBOL=N`.
using Dims = std::map<std::string, int64_t>;

struct DimSetting {
  std::string symbol;
  std::vector<int64_t> sizes;
};

/// `SYMBOL=N`, or `SYMBOL=N,N...`.
DimSetting parseDimSetting(const std::string& setting);
/// Each must give one size.
Dims parseDims(const std::vector<std::string>& settings);

/// Refuses a size that is out of range, or is for none of the model's `symbols`.
void checkDims(const Dims& dims, const std::set<std::string>& symbols);

} // namespace graft
