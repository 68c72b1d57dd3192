#pragma once

#include "frontend/builder.h"

namespace graft::dsl {

/// The first `bins` of the discrete Fourier transform along the last axis but one, unscaled. The
/// last axis holds the real part, and may hold the imaginary one; that of the result holds both.
Tensor fourierTransform(const Tensor& x, int64_t bins, bool inverse = false);

} // namespace graft::dsl
