#pragma once

#include "frontend/views.h"

namespace graft::dsl {

struct Running {
  op::Combiner combiner = op::Combiner::Sum;
  bool exclusive = false; ///< Each result leaves its own element out.
  bool reverse = false;
};

/// Combines each element with all that come before it along an axis: a cumulative sum or product.
Tensor accumulate(const Tensor& x, int64_t axis, const Running& running = {});

} // namespace graft::dsl
