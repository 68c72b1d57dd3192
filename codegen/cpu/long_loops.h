#pragma once

#include "codegen/cpu/builder.h"

namespace graft::cpu {

/// LLVM compares the loads and stores of each innermost loop in search of work that tiles have
/// already done, and takes minutes over a few hundred of them. It gives up on a loop that holds a
/// prefetch, so this adds one to each such loop, of the `cached` address.
ir::Stmt shieldLongLoops(const ir::Stmt& body, const Expr& cached);

} // namespace graft::cpu
