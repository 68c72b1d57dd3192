// The calls of a library that records labels and preprocessing. Others are linked without them.

#include "runtime/embedded/held_context.h"
#include "runtime/embedded/picture_table.h"
#include "runtime/embedded/processor.h"

#include <math.h>

extern const struct GraftPictureTable graftPictureTable __attribute__((visibility("hidden")));

/// The most threads that share a picture.
enum { Parts = 16 };

static int32_t fillParts(const uint64_t* bases, const struct GraftOperand* operands, void* scratch,
                         int32_t firstPart, int32_t endPart) {
  (void)operands;
  const struct GraftInputJob* job = (const void*)(uintptr_t)bases[GraftFirstArgument];
  const int count = graftBandCount(job);
  const struct GraftSpan bands = {count * firstPart / Parts, count * endPart / Parts};
  if (bands.first < bands.end)
    graftFillBands(job, bands, scratch);
  return 0;
}

/// Runs as an entry of one step, whose argument is the job. It may use the arena, as entries do.
static void prepare(struct GraftContext* context, const struct GraftPlanes* picture, float* input) {
  // A late worker may look at these after the run.
  static const GraftFunction functions[] = {fillParts};
  static const struct GraftStep step = {.tasks = Parts};
  static const struct GraftEntry entry = {.steps = &step, .stepCount = 1};

  const struct GraftInputJob job = {.preparation = &graftPictureTable.preparation,
                                    .picture = *picture,
                                    .features = context->variant->features,
                                    .resized = (uint8_t*)(uintptr_t)context->bases[GraftArena],
                                    .input = input};
  context->bases[GraftFirstArgument] = (uintptr_t)&job;
  context->pool.functions = functions;
  graftRunOnPool(&context->pool, &entry, NULL);
  context->pool.functions = context->variant->functions;
}

/// Turns logits into probabilities, and returns the index of the largest.
static int toProbabilities(float* values) {
  const size_t classes = graftPictureTable.classes;
  size_t best = 0;
  for (size_t index = 1; index < classes; ++index)
    best = values[index] > values[best] ? index : best;
  if (graftPictureTable.multiLabel) {
    for (size_t index = 0; index < classes; ++index)
      values[index] = 1 / (1 + expf(-values[index]));
    return (int)best;
  }
  const float largest = values[best];
  double sum = 0;
  for (size_t index = 0; index < classes; ++index)
    sum += values[index] = expf(values[index] - largest);
  for (size_t index = 0; index < classes; ++index)
    values[index] = (float)(values[index] / sum);
  return (int)best;
}

/// If this succeeds, the caller holds the context.
static int begin(struct GraftContext* context, const struct GraftPicture* picture,
                 const float* result, struct GraftPlanes* planes) {
  if (!context || !result)
    return GRAFT_ERROR_NULL_ARGUMENT;
  const int status = graftFindPlanes(picture, planes);
  return status != GRAFT_SUCCESS ? status
         : graftAcquire(context) ? GRAFT_SUCCESS
                                 : GRAFT_ERROR_BUSY;
}

const char* graftPictureStatusText(int status) {
  switch (status) {
    GRAFT_PICTURE_STATUSES(GRAFT_TEXT_CASE)
  default:
    return GRAFT_UNKNOWN_TEXT;
  }
}

#pragma GCC visibility push(default)

int NAME_prepare_picture(struct GraftContext* context, const struct GraftPicture* picture,
                         float* input) {
  struct GraftPlanes planes;
  const int status = begin(context, picture, input, &planes);
  if (status != GRAFT_SUCCESS)
    return status;
  const struct GraftFloatMode callersMode = graftEnterKernelFloatMode();
  prepare(context, &planes, input);
  graftSetFloatMode(callersMode);
  graftRelease(context);
  return GRAFT_SUCCESS;
}

// The linker hides this in a library with no entry for one picture.
int NAME_classify_picture(struct GraftContext* context, const struct GraftPicture* picture,
                          float* probabilities, int* best) {
  struct GraftPlanes planes;
  int status = begin(context, picture, probabilities, &planes);
  if (status != GRAFT_SUCCESS)
    return status;
  const struct GraftFloatMode callersMode = graftEnterKernelFloatMode();
  float* input = (float*)((uintptr_t)context->bases[GraftArena] + graftPictureTable.inputOffset);
  prepare(context, &planes, input);
  status = graftRunHeld(context, &context->library->entries[graftPictureTable.entry],
                        (void* const[]){input, probabilities}, NULL);
  const int largest = toProbabilities(probabilities);
  if (best)
    *best = largest;
  graftSetFloatMode(callersMode);
  graftRelease(context);
  return status;
}

const char* NAME_label(int index) {
  return index >= 0 && (size_t)index < graftPictureTable.classes ? graftPictureTable.labels[index]
                                                                 : NULL;
}

#pragma GCC visibility pop
