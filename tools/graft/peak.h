#pragma once

#include <cstdint>

namespace graft {

/// The fp32 multiply-adds a second that one core does at best, on its widest vectors.
double measurePeakMultiplyAdds();
/// The bytes a second that one core reads at best, going round and round a buffer of this size.
double measurePeakReading(int64_t bytes);

} // namespace graft
