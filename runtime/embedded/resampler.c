// A strip is narrowed with one of its rows in each lane. The arithmetic is then that of one row,
// whatever the layout of its pixels, and no sum crosses lanes.

#include "runtime/embedded/resampler.h"

#include "runtime/embedded/lanes.h"

_Static_assert((int)GraftStripRows == (int)Lanes, "a strip fills a vector");

/// Columns beyond one span. With them the window stays in the first cache.
enum { SpareColumns = 256 };

static size_t roundUp(size_t value, size_t powerOfTwo) {
  return (value + powerOfTwo - 1) & ~(powerOfTwo - 1);
}

size_t graftChannelStride(const struct GraftResampler* resampler) {
  return roundUp(resampler->geometry.across.count, Lanes);
}

size_t graftRowStride(const struct GraftResampler* resampler) {
  return roundUp(resampler->layout.channels * graftChannelStride(resampler), sizeof(Words));
}

size_t graftBytesOfRow(const struct GraftPixelLayout* layout, int pixels) {
  int last = layout->hasAlpha ? 3 : 0;
  for (int channel = 0; channel < layout->channels; ++channel)
    last = layout->offsets[channel] > last ? layout->offsets[channel] : last;
  return (size_t)(pixels - 1) * layout->stride + last + 1;
}

static size_t windowColumns(const struct GraftResampler* resampler) {
  const size_t span = graftLongestSpan(&resampler->geometry.across);
  return roundUp(span * resampler->layout.stride, Lanes) + SpareColumns;
}

static int ringRows(const struct GraftResampler* resampler) {
  return (int)roundUp(graftLongestSpan(&resampler->geometry.down), Lanes) + Lanes;
}

/// Offsets in the scratch memory, which starts with the window.
struct Parts {
  size_t ring, columnStarts, columnWeights, rowWeights, end;
};

static struct Parts partsOf(const struct GraftResampler* resampler) {
  const struct GraftAxis* across = &resampler->geometry.across;
  struct Parts parts = {.ring = windowColumns(resampler) * sizeof(Floats)};
  parts.columnStarts = parts.ring + ringRows(resampler) * graftRowStride(resampler);
  parts.columnWeights = parts.columnStarts + across->count * sizeof(int32_t);
  parts.rowWeights = parts.columnWeights + sizeof(float) * across->count * graftLongestSpan(across);
  parts.end = parts.rowWeights + sizeof(float) * graftLongestSpan(&resampler->geometry.down);
  return parts;
}

size_t graftResamplerScratchBytes(const struct GraftResampler* resampler) {
  return partsOf(resampler).end + sizeof(Floats) - 1;
}

/// Zeros make all spans as long as the longest, so that the loop over one is predictable.
static void weighColumns(struct GraftResampler* resampler) {
  const struct GraftAxis* across = &resampler->geometry.across;
  const int taps = graftLongestSpan(across);
  memset(resampler->columnWeights, 0, sizeof(float) * across->count * taps);
  for (int kept = 0; kept < across->count; ++kept) {
    const int first = graftSpanOf(across, kept).first;
    const int start = smaller(first, graftSamplesOf(across->length, across->halved) - taps);
    resampler->columnStarts[kept] = start * resampler->layout.stride;
    graftWeigh(across, kept, resampler->columnWeights + kept * taps + (first - start));
  }
}

void graftStartResampling(struct GraftResampler* resampler, struct GraftSpan rows, void* scratch) {
  const struct Parts parts = partsOf(resampler);
  uint8_t* start = (uint8_t*)scratch + -(uintptr_t)scratch % sizeof(Floats);
  resampler->window = start;
  resampler->ring = start + parts.ring;
  resampler->ringHead = 0;
  resampler->columnStarts = (int32_t*)(start + parts.columnStarts);
  resampler->columnWeights = (float*)(start + parts.columnWeights);
  resampler->rowWeights = (float*)(start + parts.rowWeights);
  weighColumns(resampler);

  const struct GraftAxis* down = &resampler->geometry.down;
  if (down->mirrored)
    rows = (struct GraftSpan){down->count - rows.end, down->count - rows.first};
  resampler->pending = rows;
  resampler->wanted =
      (struct GraftSpan){graftSpanOf(down, rows.first).first, graftSpanOf(down, rows.end - 1).end};
}

/// Rounds down, as the decoder does.
GRAFT_INLINE void layOnBlack(Floats pixel[4]) {
  for (int channel = 0; channel < 3; ++channel) {
    const Floats exact = (pixel[channel] * pixel[3] + 0.5f) * (1.0f / 255);
    pixel[channel] = __builtin_convertvector(__builtin_convertvector(exact, Integers), Floats);
  }
}

/// A frame from a camera is in no cache. Rows take turns, so that each line is asked for once.
GRAFT_INLINE void prefetchNextStrip(const struct GraftResampler* resampler, size_t column) {
  const uint8_t* const* rows = resampler->strip + column / Lanes % 4 * 4;
  for (int row = 0; row < 4; ++row)
    __builtin_prefetch((const void*)((uintptr_t)rows[row] + resampler->stripBytes + column), 0, 2);
}

/// Fills the window with the strip's bytes from `first` up to `end`, and reads no others.
GRAFT_INLINE void fillWindow(const struct GraftResampler* resampler, size_t first, size_t end) {
  const bool hasAlpha = resampler->layout.hasAlpha;
  Floats* columns = resampler->window;
  const uint8_t* const* rows = resampler->strip;
  uint8_t tails[Lanes][Lanes];
  const uint8_t* tailRows[Lanes];
  for (size_t column = first; column < end; column += Lanes, columns += Lanes) {
    size_t place = column;
    if (__builtin_expect(end - column < Lanes, false)) {
      memset(tails, 255, sizeof tails);
      for (int row = 0; row < Lanes; ++row)
        tailRows[row] = memcpy(tails[row], rows[row] + column, end - column);
      rows = tailRows;
      place = 0;
    }
    prefetchNextStrip(resampler, column);
    Words words[4];
    loadColumns(rows, place, words);
    unpackColumns(words, columns);
    if (hasAlpha && __builtin_reduce_and(words[0] & words[1] & words[2] & words[3]) >> 24 != 255)
      for (int pixel = 0; pixel < 4; ++pixel)
        layOnBlack(columns + 4 * pixel);
  }
}

/// `channels` is a constant, so that the sums stay in registers.
GRAFT_INLINE void narrowStrip(const struct GraftResampler* resampler, int channels) {
  const struct GraftAxis across = resampler->geometry.across;
  const struct GraftPixelLayout layout = resampler->layout;
  const int taps = graftLongestSpan(&across);
  const size_t spanBytes = graftBytesOfRow(&layout, taps), capacity = windowColumns(resampler);
  const size_t rowBytes = graftBytesOfRow(&layout, graftSamplesOf(across.length, across.halved));
  const size_t rowStride = graftRowStride(resampler), channelStride = graftChannelStride(resampler);
  uint8_t* narrowed = resampler->ring + resampler->ringHead * rowStride;
  const float* weights = resampler->columnWeights;
  size_t windowFirst = 0, windowEnd = 0;
  Floats group[3][Lanes] = {0};

  for (int kept = 0; kept < across.count; ++kept, weights += taps) {
    const size_t start = resampler->columnStarts[kept];
    if (start + spanBytes > windowEnd) {
      windowFirst = start;
      windowEnd = start + capacity < rowBytes ? start + capacity : rowBytes;
      fillWindow(resampler, windowFirst, windowEnd);
    }
    const Floats* pixel = (const Floats*)resampler->window + (start - windowFirst);
    Floats sums[3] = {0};
    for (int tap = 0; tap < taps; ++tap, pixel += layout.stride)
      for (int channel = 0; channel < channels; ++channel)
        sums[channel] += weights[tap] * pixel[layout.offsets[channel]];

    const unsigned x = across.mirrored ? across.count - 1 - kept : kept, lane = x % Lanes;
    for (int channel = 0; channel < channels; ++channel)
      group[channel][lane] = sums[channel];
    if (lane == (across.mirrored ? 0 : Lanes - 1) || kept == across.count - 1)
#pragma nounroll
      for (int channel = 0; channel < channels; ++channel)
        storeColumns(group[channel], narrowed + channel * channelStride + (x - lane), rowStride);
  }
}

/// Makes each row of the result whose span has been narrowed.
GRAFT_INLINE void combineRows(struct GraftResampler* resampler, int stripTop) {
  const struct GraftAxis* down = &resampler->geometry.down;
  const size_t rowStride = graftRowStride(resampler);
  const int rows = ringRows(resampler);
  const uint8_t *ring = resampler->ring, *ringEnd = ring + rows * rowStride;
  float* weights = resampler->rowWeights;
  for (; resampler->pending.first < resampler->pending.end; ++resampler->pending.first) {
    const int kept = resampler->pending.first;
    const struct GraftSpan span = graftSpanOf(down, kept);
    if (span.end > resampler->wanted.first)
      return;
    graftWeigh(down, kept, weights);
    const int slot = resampler->ringHead + span.first - stripTop;
    uint8_t* to = resampler->result + (down->mirrored ? down->count - 1 - kept : kept) * rowStride;
    for (size_t column = 0; column < rowStride; column += sizeof(Words)) {
      const uint8_t* row = ring + (slot < 0 ? slot + rows : slot) * rowStride;
      Floats sums[4] = {0};
      Words words;
      for (int tap = 0; tap < span.end - span.first; ++tap) {
        memcpy(&words, row + column, sizeof words);
        for (int byte = 0; byte < 4; ++byte)
          sums[byte] += weights[tap] * byteOf(words, byte);
        row = row + rowStride == ringEnd ? ring : row + rowStride;
      }
      words = packBytes(sums);
      memcpy(to + column, &words, sizeof words);
    }
  }
}

GRAFT_INLINE void resampleStrip(struct GraftResampler* resampler) {
  if (resampler->layout.channels == 1)
    narrowStrip(resampler, 1);
  else if (resampler->layout.channels == 2)
    narrowStrip(resampler, 2);
  else
    narrowStrip(resampler, 3);
  const int top = resampler->wanted.first;
  resampler->wanted.first = smaller(top + Lanes, resampler->wanted.end);
  combineRows(resampler, top);
  resampler->ringHead += Lanes;
  if (resampler->ringHead == ringRows(resampler))
    resampler->ringHead = 0;
}

GRAFT_FOR_EACH_PROCESSOR(resampleStripWith, resampleStrip, struct GraftResampler*)

void graftResampleStrip(struct GraftResampler* resampler, const uint8_t* rows, size_t rowStride) {
  // Lanes beyond the last row repeat it.
  const int last = resampler->wanted.end - resampler->wanted.first - 1;
  for (int row = 0; row < Lanes; ++row)
    resampler->strip[row] = rows + smaller(row, last) * rowStride;
  resampler->stripBytes = Lanes * rowStride;
  resampleStripWith(resampler->features, resampler);
}
