#pragma once

#include "codegen/backend.h"
#include "codegen/trace.h"

namespace graft {

/// Plans each kernel of a module that has been through every pass, and gives each tensor its place
/// in the weights, the state, the arena or the caller's memory. Leaves the functions to `backend`.
///
/// Given a `packingOrder` of the entries, the later ones read weights as the earlier ones packed
/// them. Given a `trace` with its target, it fills in the entries.
LibraryImage assemble(const Module& module, Backend& backend, const Ints& packingOrder,
                      Trace* trace);

} // namespace graft
