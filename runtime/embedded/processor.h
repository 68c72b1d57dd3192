#pragma once

// All that differs between architectures.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Whether the processor, and the operating system, support a `GraftInstructionSet`.
bool graftProcessorRuns(size_t instructionSet);

struct GraftFloatMode {
  uint64_t control;
  uint64_t status; ///< Unused where one register holds both.
};

/// Flushes denormals to zero, rounds to nearest and masks exceptions. Returns the mode before.
struct GraftFloatMode graftEnterKernelFloatMode(void);
void graftSetFloatMode(struct GraftFloatMode mode);

/// Idles for some tens of cycles.
void graftRelax(void);
