/* Reads pictures from its input. For each it writes two statuses, the best class, the
   probabilities and the prepared input. A picture is a Request, and then its bytes. */
#define _DEFAULT_SOURCE
#include "net.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct Request {
  int32_t format, width, height, chromaPixelStride, yuvEncoding, rotation, mirror;
  int32_t offsets[3]; /* Negative for NULL. */
  int32_t rowStrides[3], bytes;
};

static struct {
  int32_t classified, prepared, best;
  float probabilities[net_CLASSES], input[3 * net_PICTURE_HEIGHT * net_PICTURE_WIDTH];
} answer;

/* Bytes with an unreadable page straight after them, or straight before. */
static uint8_t* fenced(size_t bytes, int atEnd) {
  const size_t page = 65536, inside = (bytes + page - 1) / page * page;
  uint8_t* all = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + page, inside, PROT_READ | PROT_WRITE) != 0)
    abort();
  return all + page + (atEnd ? inside - bytes : 0);
}

static int refusesNull(net_context* context) {
  const uint8_t pixel = 0;
  const net_picture picture = {
      .format = net_FORMAT_GREY, .width = 1, .height = 1, .planes = {&pixel}};
  return net_classify_picture(NULL, &picture, answer.input, NULL) == net_ERROR_NULL_ARGUMENT &&
         net_classify_picture(context, NULL, answer.input, NULL) == net_ERROR_NULL_ARGUMENT &&
         net_classify_picture(context, &picture, NULL, NULL) == net_ERROR_NULL_ARGUMENT &&
         net_prepare_picture(context, &picture, NULL) == net_ERROR_NULL_ARGUMENT &&
         net_classify_picture(context, &picture, answer.probabilities, NULL) == net_SUCCESS;
}

int main(int count, char** arguments) {
  const int threads = count > 1 ? atoi(arguments[1]) : 1;
  net_context* context;
  struct Request request;
  if (net_create(&context, threads, fenced(net_workspace_bytes(threads), 1)) ||
      !refusesNull(context))
    return 1;
  for (int number = 0; fread(&request, sizeof request, 1, stdin) == 1; ++number) {
    uint8_t* bytes = fenced(request.bytes, number % 3);
    net_picture picture = {.format = request.format,
                           .width = request.width,
                           .height = request.height,
                           .chroma_pixel_stride = request.chromaPixelStride,
                           .yuv_encoding = request.yuvEncoding,
                           .rotation = request.rotation,
                           .mirror = request.mirror};
    for (int plane = 0; plane < 3; ++plane) {
      picture.planes[plane] = request.offsets[plane] < 0 ? NULL : bytes + request.offsets[plane];
      picture.row_strides[plane] = request.rowStrides[plane];
    }
    if (fread(bytes, request.bytes, 1, stdin) != 1)
      return 1;
    memset(&answer, 0, sizeof answer);
    answer.classified = net_classify_picture(context, &picture, answer.probabilities, &answer.best);
    answer.prepared = net_prepare_picture(context, &picture, answer.input);
    fwrite(&answer, sizeof answer, 1, stdout);
  }
  net_destroy(context);
  return 0;
}
