// Y, U and V are resized apart and converted afterwards, at the model's size. Both steps are
// linear, so the order matters only to colours that RGB cannot show.

#include "runtime/embedded/picture_input.h"

#include "runtime/embedded/lanes.h"

/// R = Y + vToRed V, G = Y - uToGreen U - vToGreen V and B = Y + uToBlue U, once black is taken
/// from Y and it is scaled, and 128 is taken from U and V.
struct YuvMatrix {
  float black, lumaGain, vToRed, uToGreen, vToGreen, uToBlue;
};

/// From the shares of red and blue in luma, and the levels that luma and chroma span.
#define YUV_MATRIX(red, blue, black, lumaLevels, chromaLevels)                                     \
  {black,                                                                                          \
   255.0 / lumaLevels,                                                                             \
   510.0 / chromaLevels * (1 - red),                                                               \
   510.0 / chromaLevels * (1 - blue) * blue / (1 - red - blue),                                    \
   510.0 / chromaLevels * (1 - red) * red / (1 - red - blue),                                      \
   510.0 / chromaLevels * (1 - blue)}

static const struct YuvMatrix yuvMatrices[] = {
    [GRAFT_YUV_BT601_FULL] = YUV_MATRIX(0.299, 0.114, 0, 255, 255),
    [GRAFT_YUV_BT601_LIMITED] = YUV_MATRIX(0.299, 0.114, 16, 219, 224),
    [GRAFT_YUV_BT709_FULL] = YUV_MATRIX(0.2126, 0.0722, 0, 255, 255),
    [GRAFT_YUV_BT709_LIMITED] = YUV_MATRIX(0.2126, 0.0722, 16, 219, 224)};

/// Some rows of the resized picture, which may still need transposing.
struct Resized {
  const struct GraftInputJob* job;
  struct GraftGeometry geometry;
  struct GraftSpan rows;
  const uint8_t* channels[3];
  size_t rowStrides[3];
};

/// Room for one channel either way round, with whole strips of padded rows.
static size_t channelBytes(const struct GraftSizing* sizing) {
  const size_t last = sizeof(Words) - 1;
  return ((sizing->height + last) & ~last) * ((sizing->width + last) & ~last);
}

size_t graftResizedBytes(const struct GraftSizing* sizing) { return 3 * channelBytes(sizing); }

size_t graftInputScratchBytes(const struct GraftSizing* sizing) {
  // Cropping only scales a picture less, and so shortens its spans.
  const struct GraftSizing stretched = {sizing->height, sizing->width, 0, 0, sizing->cubic};
  size_t most = 0;
  for (int transposed = 0; transposed < 2; ++transposed) {
    const struct GraftResampler largest = {
        .geometry =
            graftGeometryOf(&stretched, GraftLongestSide, GraftLongestSide, transposed ? 5 : 1),
        .layout = {.stride = GraftLongestPixel, .channels = 3}};
    const size_t bytes = graftResamplerScratchBytes(&largest);
    most = bytes > most ? bytes : most;
  }
  return most;
}

static struct GraftGeometry geometryOf(const struct GraftInputJob* job) {
  return graftGeometryOf(&job->preparation->sizing, job->picture.height, job->picture.width,
                         job->picture.orientation);
}

int graftBandCount(const struct GraftInputJob* job) {
  return (geometryOf(job).down.count + Lanes - 1) / Lanes;
}

static void resizePlanes(struct Resized* resized, void* scratch) {
  const struct GraftInputJob* job = resized->job;
  int channel = 0;
  for (int index = 0; index < job->picture.count; ++index) {
    const struct GraftPlane* plane = &job->picture.planes[index];
    struct GraftResampler resampler = {.geometry = resized->geometry,
                                       .layout = plane->layout,
                                       .features = job->features,
                                       .result = job->resized +
                                                 channel * channelBytes(&job->preparation->sizing)};
    resampler.geometry.down.halved = plane->halfHeight;
    resampler.geometry.across.halved = plane->halfWidth;
    graftStartResampling(&resampler, resized->rows, scratch);
    while (resampler.wanted.first < resampler.wanted.end)
      graftResampleStrip(&resampler, plane->rows + resampler.wanted.first * plane->rowStride,
                         plane->rowStride);
    for (int own = 0; own < plane->layout.channels; ++own, ++channel) {
      resized->channels[channel] = resampler.result + own * graftChannelStride(&resampler);
      resized->rowStrides[channel] = graftRowStride(&resampler);
    }
  }
  for (; channel < 3; ++channel) {
    resized->channels[channel] = resized->channels[0];
    resized->rowStrides[channel] = resized->rowStrides[0];
  }
}

/// Sixteen by sixteen values of a channel, as upright rows.
GRAFT_INLINE void loadTile(const struct Resized* resized, int channel, int top, int left,
                           Floats* tile) {
  const uint8_t* rows[Lanes];
  for (int row = 0; row < Lanes; ++row)
    rows[row] = resized->channels[channel] + (top + row) * resized->rowStrides[channel];
  if (resized->geometry.transposed) {
    Words words[4];
    loadColumns(rows, left, words);
    unpackColumns(words, tile);
  } else {
    for (int row = 0; row < Lanes; ++row)
      tile[row] = __builtin_convertvector(
          __builtin_convertvector(*(const Bytes*)(rows[row] + left), Integers), Floats);
  }
}

GRAFT_INLINE void convertToRgb(struct YuvMatrix matrix, Floats tiles[3][Lanes]) {
  for (int row = 0; row < Lanes; ++row) {
    const Floats y = (tiles[0][row] - matrix.black) * matrix.lumaGain;
    const Floats u = tiles[1][row] - 128, v = tiles[2][row] - 128;
    const Floats rgb[3] = {y + matrix.vToRed * v, y - matrix.uToGreen * u - matrix.vToGreen * v,
                           y + matrix.uToBlue * u};
    for (int channel = 0; channel < 3; ++channel)
      tiles[channel][row] = __builtin_convertvector(roundToLevels(rgb[channel]), Floats);
  }
}

/// Normalises a channel's tile into the input, as far as it lies inside.
GRAFT_INLINE void storeTile(const struct GraftInputJob* job, int channel, int y, int x,
                            const Floats* tile) {
  const int height = job->preparation->sizing.height, width = job->preparation->sizing.width;
  const float gain = job->preparation->gain[channel], offset = job->preparation->offset[channel];
  float* to = job->input + ((size_t)channel * height + y) * width + x;
  for (int row = 0; row < smaller(Lanes, height - y); ++row, to += width) {
    const Floats values = tile[row] * gain + offset;
    if (width - x >= Lanes)
      memcpy(to, &values, sizeof values);
    else
      for (int lane = 0; lane < width - x; ++lane)
        to[lane] = values[lane];
  }
}

GRAFT_INLINE void fillInput(const struct Resized* resized) {
  const struct GraftInputJob* job = resized->job;
  const bool transposed = resized->geometry.transposed;
  for (int top = resized->rows.first; top < resized->rows.end; top += Lanes)
    for (int left = 0; left < resized->geometry.across.count; left += Lanes) {
      Floats tiles[3][Lanes];
#pragma nounroll
      for (int channel = 0; channel < 3; ++channel)
        loadTile(resized, channel, top, left, tiles[channel]);
      if (job->picture.isYuv)
        convertToRgb(yuvMatrices[job->picture.encoding], tiles);
#pragma nounroll
      for (int channel = 0; channel < 3; ++channel)
        storeTile(job, channel, transposed ? left : top, transposed ? top : left, tiles[channel]);
    }
}

GRAFT_FOR_EACH_PROCESSOR(fillInputWith, fillInput, const struct Resized*)

void graftFillBands(const struct GraftInputJob* job, struct GraftSpan bands, void* scratch) {
  struct Resized resized = {.job = job, .geometry = geometryOf(job)};
  resized.rows = (struct GraftSpan){bands.first * Lanes,
                                    smaller(bands.end * Lanes, resized.geometry.down.count)};
  resizePlanes(&resized, scratch);
  fillInputWith(job->features, &resized);
}
