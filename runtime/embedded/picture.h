#pragma once

// What a caller says about a picture. codegen/link/picture_header.cpp prints the same for NAME.h.

#include <stddef.h>
#include <stdint.h>

enum { GraftLongestSide = 16384 };

/// ROW(name, code, text). No format is 0, so that one left unset is refused.
#define GRAFT_FORMATS(ROW)                                                                         \
  ROW(FORMAT_RGB, 1, "three bytes a pixel")                                                        \
  ROW(FORMAT_BGR, 2, "three bytes a pixel")                                                        \
  ROW(FORMAT_RGBA, 3, "four bytes a pixel; transparency is laid on black")                         \
  ROW(FORMAT_BGRA, 4, "four bytes a pixel; transparency is laid on black")                         \
  ROW(FORMAT_RGBX, 5, "the fourth byte is ignored, which suits premultiplied alpha too")           \
  ROW(FORMAT_BGRX, 6, "the fourth byte is ignored, which suits premultiplied alpha too")           \
  ROW(FORMAT_GREY, 7, "one byte a pixel")                                                          \
  ROW(FORMAT_NV12, 8, "a plane of Y, and one of U and V in turn at half the width and height")     \
  ROW(FORMAT_NV21, 9, "the same, with V before U")                                                 \
  ROW(FORMAT_I420, 10, "a plane of Y, and one each of U and V at half the width and height")       \
  ROW(FORMAT_YUV_420_888, 11, "Android's: the same, with all planes and chroma_pixel_stride")      \
  ROW(FORMAT_YUYV, 12, "Y, U, Y and V for each two pixels of a row")

#define GRAFT_YUV_ENCODINGS(ROW)                                                                   \
  ROW(YUV_BT601_FULL, 0, "as in JPEG; Y is from 0 to 255")                                         \
  ROW(YUV_BT601_LIMITED, 1, "standard-definition video; Y is from 16 to 235")                      \
  ROW(YUV_BT709_FULL, 2, "Y is from 0 to 255")                                                     \
  ROW(YUV_BT709_LIMITED, 3, "high-definition video; Y is from 16 to 235")

/// The statuses that a library with the picture calls has besides GRAFT_STATUSES.
#define GRAFT_PICTURE_STATUSES(ROW)                                                                \
  ROW(ERROR_PICTURE_FORMAT, 30, "the picture's format or YUV encoding is unknown")                 \
  ROW(ERROR_PICTURE_SIZE, 31, "the picture's width or height is not from 1 to 16384")              \
  ROW(ERROR_PICTURE_STRIDE, 32,                                                                    \
      "a row stride does not fit its row, or a pixel stride is not 1 to 4")                        \
  ROW(ERROR_PICTURE_ROTATION, 33, "the picture's rotation is not 0, 90, 180 or 270")

#define GRAFT_ENUMERATOR(name, code, text) GRAFT_##name = (code),
enum GraftFormat { GRAFT_FORMATS(GRAFT_ENUMERATOR) };
enum GraftYuvEncoding { GRAFT_YUV_ENCODINGS(GRAFT_ENUMERATOR) };
enum GraftPictureStatus { GRAFT_PICTURE_STATUSES(GRAFT_ENUMERATOR) };
#undef GRAFT_ENUMERATOR

/// ROW(declaration, text) for each field, in order.
#define GRAFT_PICTURE_FIELDS(ROW)                                                                  \
  ROW(int format, "NAME_FORMAT_...")                                                               \
  ROW(int width, "as stored, before any rotation")                                                 \
  ROW(int height, "each side is from 1 to NAME_PICTURE_LONGEST_SIDE")                              \
  ROW(const uint8_t* planes[3], "a later plane that is NULL follows the one before it")            \
  ROW(size_t row_strides[3], "in bytes; 0 is no padding, or for chroma what matches Y's")          \
  ROW(int chroma_pixel_stride, "in bytes, for NAME_FORMAT_YUV_420_888 alone")                      \
  ROW(int yuv_encoding, "NAME_YUV_...")                                                            \
  ROW(int rotation, "the degrees clockwise that make it upright: 0, 90, 180 or 270")               \
  ROW(int mirror, "unless 0, left and right are swapped after the rotation")

#define GRAFT_FIELD(declaration, text) declaration;
struct GraftPicture {
  GRAFT_PICTURE_FIELDS(GRAFT_FIELD)
};
#undef GRAFT_FIELD
