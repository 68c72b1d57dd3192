#include "runtime/embedded/context.h"

#include "runtime/embedded/held_context.h"
#include "runtime/embedded/processor.h"
#include "runtime/embedded/system.h"
#include "runtime/embedded/workspace.h"

#include <stdlib.h>
#include <string.h>

static int smaller(int a, int b) { return a < b ? a : b; }

/// The threads that a workspace has room for, or 0 if the request is refused. For a request of 0
/// this ignores affinity, which may change between sizing a workspace and creating a context in it.
static int threadCapacity(int threads) {
  if (threads == 0)
    return smaller(graftInstalledProcessors(), GraftMaxThreads);
  return threads > 0 && threads <= GraftMaxThreads ? threads : 0;
}

static const struct GraftVariant* chooseVariant(const struct GraftLibrary* library) {
  const size_t missing = ~graftProcessorFeatures();
  for (size_t index = 0; index < library->variantCount; ++index)
    if ((library->variants[index].features & missing) == 0)
      return &library->variants[index];
  return NULL;
}

/// Those that are not stored stay as zeros.
static void initialiseStates(const struct GraftLibrary* library, char* states) {
  const char* stored = library->initialStates;
  for (size_t index = 0; index < library->states.count; ++index) {
    const struct GraftState* state = &library->states.rows[index];
    memcpy(states + state->offset, stored, state->storedBytes);
    stored += state->storedBytes;
  }
}

size_t graftWorkspaceBytes(const struct GraftLibrary* library, int threads) {
  int capacity = threadCapacity(threads);
  return capacity ? graftPlanWorkspace(library, capacity).bytes : 0;
}

int graftCreate(const struct GraftLibrary* library, struct GraftContext** result, int threads,
                void* workspace) {
  if (!result)
    return GRAFT_ERROR_NULL_ARGUMENT;
  *result = NULL;
  int capacity = threadCapacity(threads);
  if (!capacity)
    return GRAFT_ERROR_THREAD_COUNT;
  if (threads == 0)
    threads = smaller(graftUsableProcessors(), capacity);
  const struct GraftVariant* variant = chooseVariant(library);
  if (!variant)
    return GRAFT_ERROR_PROCESSOR;

  struct GraftWorkspace plan = graftPlanWorkspace(library, threads);
  void* allocation = workspace ? NULL : malloc(plan.bytes);
  char* start = workspace ? workspace : allocation;
  if (!start)
    return GRAFT_ERROR_MEMORY;
  start += -(uintptr_t)start % GraftCacheBlock;
  if (allocation)
    graftPreferHugePages(start, plan.end);
  // This also takes the page faults that would slow the first run.
  memset(start, 0, plan.end);
  initialiseStates(library, start + plan.states);

  struct GraftContext* context = (struct GraftContext*)start;
  context->library = library;
  context->variant = variant;
  context->allocation = allocation;
  context->bases = (uint64_t*)(start + plan.bases);
  context->states = start + plan.states;
  context->bases[GraftWeights] = (uintptr_t)library->weights;
  context->bases[GraftArena] = (uintptr_t)(start + plan.arena);
  context->bases[GraftStates] = (uintptr_t)context->states;
  context->pool = (struct GraftPool){.functions = variant->functions,
                                     .bases = context->bases,
                                     .scratch = start + plan.scratch,
                                     .scratchStride = plan.scratchStride,
                                     .members = (struct GraftMember*)(start + plan.members)};
  if (!graftStartPool(&context->pool, threads)) {
    graftDestroy(context);
    return GRAFT_ERROR_THREAD_START;
  }
  *result = context;
  return GRAFT_SUCCESS;
}

void graftDestroy(struct GraftContext* context) {
  if (!context)
    return;
  graftStopPool(&context->pool);
  free(context->allocation);
}

int graftRunHeld(struct GraftContext* context, const struct GraftEntry* entry,
                 void* const* arguments, uint64_t* nanoseconds) {
  for (size_t index = 0; index < entry->argumentCount; ++index)
    context->bases[GraftFirstArgument + index] = (uintptr_t)arguments[index];
  graftRunOnPool(&context->pool, entry, nanoseconds);
  bool strayed = entry->indexFault >= 0 && *(const int32_t*)(context->states + entry->indexFault);
  return strayed ? GRAFT_ERROR_INDEX : GRAFT_SUCCESS;
}

int graftCall(struct GraftContext* context, int entry, void* const* arguments,
              uint64_t* nanoseconds) {
  if (!context)
    return GRAFT_ERROR_NULL_ARGUMENT;
  if (entry < 0 || (size_t)entry >= context->library->entryCount)
    return GRAFT_ERROR_ENTRY;
  const struct GraftEntry* called = &context->library->entries[entry];
  for (size_t index = 0; index < called->argumentCount; ++index)
    if (!arguments || !arguments[index])
      return GRAFT_ERROR_NULL_ARGUMENT;
  if (!graftAcquire(context))
    return GRAFT_ERROR_BUSY;

  struct GraftFloatMode callersMode = graftEnterKernelFloatMode();
  const int status = graftRunHeld(context, called, arguments, nanoseconds);
  graftSetFloatMode(callersMode);
  graftRelease(context);
  return status;
}

int graftCallBatch(struct GraftContext* context, size_t count, void* const* arguments) {
  if (!context || !arguments)
    return GRAFT_ERROR_NULL_ARGUMENT;
  const struct GraftBatches* batches = &context->library->batches;
  void* part[batches->argumentCount];
  int status = GRAFT_SUCCESS;
  for (size_t done = 0; done < count && status == GRAFT_SUCCESS;)
    status = graftCall(context, graftTakePart(batches, count, &done, arguments, part), part, NULL);
  return status;
}

int graftCopyWhileIdle(struct GraftContext* context, void* to, const void* from, size_t bytes) {
  if (!graftAcquire(context))
    return GRAFT_ERROR_BUSY;
  memmove(to, from, bytes);
  graftRelease(context);
  return GRAFT_SUCCESS;
}

char* graftStates(const struct GraftContext* context) { return context->states; }

int graftThreads(const struct GraftContext* context) {
  return context ? (int)graftPoolThreads(&context->pool) : 0;
}

const char* graftVariant(const struct GraftContext* context) {
  return context ? context->variant->name : NULL;
}
