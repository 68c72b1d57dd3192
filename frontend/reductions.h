#pragma once

#include "frontend/views.h"

// Functions along whole axes. Reduced axes stay, with size 1; `squeeze` takes them away.

namespace graft::dsl {

Tensor sum(const Tensor& x, const Ints& axes);
Tensor mean(const Tensor& x, const Ints& axes);
Tensor product(const Tensor& x, const Ints& axes);
Tensor largest(const Tensor& x, const Ints& axes);
Tensor smallest(const Tensor& x, const Ints& axes);
Tensor logSumExp(const Tensor& x, const Ints& axes);

Tensor softmax(const Tensor& x, int64_t axis = -1);
Tensor logSoftmax(const Tensor& x, int64_t axis = -1);
/// To a mean of 0 and a variance of 1 over `axes`.
Tensor standardise(const Tensor& x, const Ints& axes, double epsilon);
/// The same over each of `groups` runs of channels, in a map of [samples, channels, ...].
Tensor standardiseGroups(const Tensor& x, int64_t groups, double epsilon);

/// As in NumPy: leading axes broadcast, and an operand of rank 1 is a vector.
Tensor matmul(const Tensor& a, const Tensor& b);

/// The axes from `first` to the last.
Ints axesFrom(const Tensor& x, int64_t first);

} // namespace graft::dsl
