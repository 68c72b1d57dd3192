#pragma once

namespace graft {

/// The fp32 multiply-adds a second that one core does at best, on its widest vectors.
double measurePeakMultiplyAdds();

} // namespace graft
