#include "runtime/embedded/picture_planes.h"

#include "runtime/embedded/status.h"

/// The first plane of each format.
static const struct GraftPixelLayout firstLayouts[] = {
    [GRAFT_FORMAT_RGB] = {3, 3, {0, 1, 2}, false},   [GRAFT_FORMAT_BGR] = {3, 3, {2, 1, 0}, false},
    [GRAFT_FORMAT_RGBA] = {4, 3, {0, 1, 2}, true},   [GRAFT_FORMAT_BGRA] = {4, 3, {2, 1, 0}, true},
    [GRAFT_FORMAT_RGBX] = {4, 3, {0, 1, 2}, false},  [GRAFT_FORMAT_BGRX] = {4, 3, {2, 1, 0}, false},
    [GRAFT_FORMAT_GREY] = {1, 1, {0}, false},        [GRAFT_FORMAT_NV12] = {1, 1, {0}, false},
    [GRAFT_FORMAT_NV21] = {1, 1, {0}, false},        [GRAFT_FORMAT_I420] = {1, 1, {0}, false},
    [GRAFT_FORMAT_YUV_420_888] = {1, 1, {0}, false}, [GRAFT_FORMAT_YUYV] = {2, 1, {0}, false}};

/// EXIF's, by mirroring and then by quarter turns.
static const uint8_t orientations[2][4] = {{1, 6, 3, 8}, {2, 5, 4, 7}};

static int checkFields(const struct GraftPicture* picture) {
  if (!picture || !picture->planes[0])
    return GRAFT_ERROR_NULL_ARGUMENT;
  if (picture->format < GRAFT_FORMAT_RGB || picture->format > GRAFT_FORMAT_YUYV ||
      picture->yuv_encoding < GRAFT_YUV_BT601_FULL ||
      picture->yuv_encoding > GRAFT_YUV_BT709_LIMITED)
    return GRAFT_ERROR_PICTURE_FORMAT;
  if (picture->width < 1 || picture->width > GraftLongestSide || picture->height < 1 ||
      picture->height > GraftLongestSide)
    return GRAFT_ERROR_PICTURE_SIZE;
  if (picture->rotation < 0 || picture->rotation > 270 || picture->rotation % 90)
    return GRAFT_ERROR_PICTURE_ROTATION;
  if (picture->format != GRAFT_FORMAT_YUV_420_888)
    return GRAFT_SUCCESS;
  if (!picture->planes[1] || !picture->planes[2])
    return GRAFT_ERROR_NULL_ARGUMENT;
  return picture->chroma_pixel_stride < 1 || picture->chroma_pixel_stride > GraftLongestPixel
             ? GRAFT_ERROR_PICTURE_STRIDE
             : GRAFT_SUCCESS;
}

/// No object is large enough for a negative stride that was made unsigned.
static bool strideFits(const struct GraftPlanes* found, const struct GraftPlane* plane) {
  const int width = graftSamplesOf(found->width, plane->halfWidth);
  size_t bytes;
  return plane->rowStride >= graftBytesOfRow(&plane->layout, width) &&
         !__builtin_mul_overflow(plane->rowStride, (size_t)found->height, &bytes) &&
         bytes <= PTRDIFF_MAX;
}

/// Adds the picture's next plane, of 4:2:0 chroma.
static void addChroma(const struct GraftPicture* picture, struct GraftPlanes* found,
                      struct GraftPixelLayout layout) {
  const int index = found->count++;
  const struct GraftPlane* before = &found->planes[index - 1];
  const size_t bytesBefore = before->rowStride * graftSamplesOf(found->height, before->halfHeight);
  const size_t usualStride =
      index == 1 ? (before->rowStride + 1) / 2 * layout.stride : before->rowStride;
  found->planes[index] = (struct GraftPlane){
      .rows = picture->planes[index] ? picture->planes[index]
                                     : (const uint8_t*)((uintptr_t)before->rows + bytesBefore),
      .rowStride = picture->row_strides[index] ? picture->row_strides[index] : usualStride,
      .layout = layout,
      .halfWidth = true,
      .halfHeight = true};
}

/// Android's U and V are mostly two views of one plane, which is then read once.
static void mergeChroma(struct GraftPlanes* found) {
  struct GraftPlane *u = &found->planes[1], *v = &found->planes[2];
  const bool uFirst = u->rows + 1 == v->rows, vFirst = v->rows + 1 == u->rows;
  if (u->layout.stride == 2 && u->rowStride == v->rowStride && (uFirst || vFirst)) {
    u->rows = uFirst ? u->rows : v->rows;
    u->layout = (struct GraftPixelLayout){2, 2, {vFirst, uFirst}, false};
    found->count = 2;
  }
}

static void findChroma(const struct GraftPicture* picture, struct GraftPlanes* found) {
  const int format = picture->format;
  if (format == GRAFT_FORMAT_NV12 || format == GRAFT_FORMAT_NV21) {
    const bool vFirst = format == GRAFT_FORMAT_NV21;
    addChroma(picture, found, (struct GraftPixelLayout){2, 2, {vFirst, !vFirst}, false});
  } else if (format == GRAFT_FORMAT_YUYV) {
    found->planes[found->count++] = (struct GraftPlane){.rows = found->planes[0].rows,
                                                        .rowStride = found->planes[0].rowStride,
                                                        .layout = {4, 2, {1, 3}, false},
                                                        .halfWidth = true};
  } else {
    const int stride = format == GRAFT_FORMAT_I420 ? 1 : picture->chroma_pixel_stride;
    while (found->count < 3)
      addChroma(picture, found, (struct GraftPixelLayout){stride, 1, {0}, false});
    mergeChroma(found);
  }
}

int graftFindPlanes(const struct GraftPicture* picture, struct GraftPlanes* found) {
  const int status = checkFields(picture);
  if (status != GRAFT_SUCCESS)
    return status;
  const struct GraftPixelLayout layout = firstLayouts[picture->format];
  // YUYV ends a row of odd width with a whole pair.
  const int width =
      picture->width + (picture->format == GRAFT_FORMAT_YUYV ? picture->width % 2 : 0);
  const size_t stride = picture->row_strides[0];
  *found = (struct GraftPlanes){
      .planes = {{.rows = picture->planes[0],
                  .rowStride = stride ? stride : (size_t)width * layout.stride,
                  .layout = layout}},
      .count = 1,
      .height = picture->height,
      .width = picture->width,
      .orientation = orientations[picture->mirror != 0][picture->rotation / 90],
      .isYuv = picture->format >= GRAFT_FORMAT_NV12,
      .encoding = (enum GraftYuvEncoding)picture->yuv_encoding};
  if (found->isYuv)
    findChroma(picture, found);
  for (int index = 0; index < found->count; ++index)
    if (!strideFits(found, &found->planes[index]))
      return GRAFT_ERROR_PICTURE_STRIDE;
  return GRAFT_SUCCESS;
}
