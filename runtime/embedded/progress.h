#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/// A count that one thread raises and others wait on. It starts at zero and may wrap, so long as
/// no one waits for a count more than 2^30 from the present one.
struct GraftProgress {
  _Atomic uint32_t word; ///< Twice the count, plus one if a thread is asleep on it.
};

/// What this thread wrote before is visible to those that then see `count` reached. Returns whether
/// any of them was asleep.
bool graftPublish(struct GraftProgress* progress, uint32_t count);
void graftAwait(struct GraftProgress* progress, uint32_t count);
/// Gives up after a few microseconds.
bool graftAwaitBriefly(struct GraftProgress* progress, uint32_t count);

/// Raises `claimed` to `count`. Fails if it is there or beyond already.
bool graftClaim(_Atomic uint32_t* claimed, uint32_t count);
