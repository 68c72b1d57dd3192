#pragma once

// What the compiler tells the runtime about a library. Every field but an operand's is as wide as a
// pointer, and codegen/link/tables.cpp lays them out in this order.

#include "runtime/embedded/batches.h"
#include "runtime/embedded/features.h"
#include "runtime/embedded/state_table.h"

/// Positions in the table of addresses that a step's function is given.
enum GraftBase { GraftWeights, GraftArena, GraftStates, GraftFirstArgument };

/// Memory given to a function starts on a multiple of this, and may be read this far past its end.
enum { GraftAlignment = 64 };

struct GraftOperand {
  uint64_t base;
  uint64_t offset;
};

typedef int32_t (*GraftFunction)(const uint64_t* bases, const struct GraftOperand* operands,
                                 void* scratch, int32_t firstTask, int32_t endTask);

struct GraftStep {
  size_t function; ///< Index into the chosen variant's functions.
  size_t tasks;
  const struct GraftOperand* operands;
};

struct GraftEntry {
  const struct GraftStep* steps;
  size_t stepCount;
  size_t argumentCount;
  /// Where a call leaves an `int32_t` among the states that says an index was out of range, or -1.
  ptrdiff_t indexFault;
};

struct GraftVariant {
  const char* name;
  size_t features; ///< All that it needs.
  const GraftFunction* functions;
};

struct GraftLibrary {
  const struct GraftVariant* variants; ///< Fastest first.
  size_t variantCount;
  const struct GraftEntry* entries;
  size_t entryCount;
  const void* weights;
  const void* initialStates;
  size_t stateBytes; ///< With what kernels keep after the named states.
  size_t arenaBytes;
  size_t scratchBytes;
  size_t maxArgumentCount;
  struct GraftStateTable states;
  struct GraftBatches batches;                ///< Empty unless there are several batch sizes.
  const char* (*otherStatusText)(int status); ///< Null unless there are picture calls.
};
