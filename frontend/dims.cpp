#include "frontend/dims.h"

#include "compiler/batch_sizes.h"
#include "runtime/error.h"

#include <fmt/format.h>

namespace graft {

DimSetting parseDimSetting(const std::string& setting) {
  const size_t equals = setting.rfind('=');
  const std::optional<Ints> sizes = parseSizes(std::string_view(setting).substr(equals + 1));
  if (equals == std::string::npos || equals == 0 || !sizes)
    fail("--dim {}: write SYMBOL=N with N from 1 to {}, as in --dim batch=4 or --dim batch=1,8,32",
         setting, maxElements);
  return {setting.substr(0, equals), *sizes};
}

Dims parseDims(const std::vector<std::string>& settings) {
  Dims dims;
  for (const std::string& setting : settings) {
    const auto [symbol, sizes] = parseDimSetting(setting);
    if (sizes.size() > 1)
      fail("--dim {}: give one size here; several are for a library that only does inference",
           setting);
    if (!dims.emplace(symbol, sizes[0]).second)
      fail("--dim {}: '{}' is given twice", setting, symbol);
  }
  return dims;
}

void checkDims(const Dims& dims, const std::set<std::string>& symbols) {
  for (const auto& [symbol, size] : dims) {
    if (symbols.empty())
      fail("--dim {}: the model has no symbolic dimensions; export it with dynamic axes", symbol);
    if (!symbols.contains(symbol))
      fail("--dim {}: the model has no such dimension; it has {}", symbol,
           fmt::join(symbols, ", "));
    if (size < 1 || size > maxElements)
      fail("--dim {}={}: a size must be from 1 to {}", symbol, size, maxElements);
  }
}

} // namespace graft
