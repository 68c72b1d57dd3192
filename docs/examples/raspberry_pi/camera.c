/* Names what a Raspberry Pi's camera sees, from raw frames on the standard input:
     rpicam-vid -t 0 -n --codec yuv420 --width 640 --height 480 -o - | ./camera */
#include "net.h"

#include <stdio.h>

/* rpicam-vid pads the rows of some widths. Those of a multiple of 128 need none. */
enum { WIDTH = 640, HEIGHT = 480 };

static uint8_t frame[WIDTH * HEIGHT * 3 / 2];

int main(void) {
  const net_picture picture = {.format = net_FORMAT_I420,
                               .width = WIDTH,
                               .height = HEIGHT,
                               .planes = {frame},
                               .yuv_encoding = net_YUV_BT601_FULL};
  net_context* context;
  int status = net_create(&context, 0, NULL);
  while (status == net_SUCCESS && fread(frame, sizeof frame, 1, stdin) == 1) {
    float probabilities[net_CLASSES];
    int best;
    status = net_classify_picture(context, &picture, probabilities, &best);
    if (status == net_SUCCESS)
      printf("%.3f %s\n", probabilities[best], net_label(best));
    fflush(stdout);
  }
  net_destroy(context);
  if (status != net_SUCCESS)
    fprintf(stderr, "camera: %s\n", net_error_string(status));
  return status != net_SUCCESS;
}
