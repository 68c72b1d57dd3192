#pragma once

// What differs between architectures, beside their features.

#include <stdint.h>

struct GraftFloatMode {
  uint64_t control;
  uint64_t status; ///< Unused where one register holds both.
};

/// Flushes denormals to zero, rounds to nearest and masks exceptions. Returns the mode before.
struct GraftFloatMode graftEnterKernelFloatMode(void);
void graftSetFloatMode(struct GraftFloatMode mode);

/// Idles for some tens of cycles.
void graftRelax(void);
