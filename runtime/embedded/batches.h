#pragma once

#include <stddef.h>
#include <stdint.h>

// How a library with several batch sizes runs any count. Every field is as wide as a pointer.

struct GraftBatchSize {
  size_t samples, entry;
};

struct GraftBatches {
  const struct GraftBatchSize* sizes; ///< From the largest down to 1.
  size_t argumentCount;
  const size_t* sampleBytes; ///< Of each argument; 0 if the samples share it.
};

/// Points `part` at the most samples after `done` that one entry takes, counts them as done, and
/// returns that entry.
static inline int graftTakePart(const struct GraftBatches* batches, size_t count, size_t* done,
                                void* const* whole, void** part) {
  const struct GraftBatchSize* size = batches->sizes;
  while (size->samples > count - *done)
    ++size;
  for (size_t index = 0; index < batches->argumentCount; ++index)
    part[index] =
        *done ? (char*)whole[index] + (*done * batches->sampleBytes[index]) : whole[index];
  *done += size->samples;
  return (int)size->entry;
}
