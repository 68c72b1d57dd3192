/* Names one photograph, a binary PPM on the standard input: djpeg leaf.jpg | ./classify */
#include "net.h"

#include <stdio.h>
#include <stdlib.h>

/* Gives RGB pixels for the caller to free, or NULL. Any other decoder may take its place. */
static uint8_t* readPpm(int* width, int* height) {
  int largest;
  if (scanf("P6 %5d %5d %5d%*c", width, height, &largest) != 3 || largest != 255 || *width < 1 ||
      *height < 1)
    return NULL;
  uint8_t* pixels = calloc(*height, *width * 3);
  if (pixels && fread(pixels, *width * 3, *height, stdin) == (size_t)*height)
    return pixels;
  free(pixels);
  return NULL;
}

int main(void) {
  net_picture picture = {.format = net_FORMAT_RGB};
  uint8_t* pixels = readPpm(&picture.width, &picture.height);
  if (!pixels) {
    fputs("classify: the input is not a whole 8-bit binary PPM without comments\n", stderr);
    return 1;
  }
  picture.planes[0] = pixels;

  float probabilities[net_CLASSES];
  int best;
  net_context* context;
  int status = net_create(&context, 0, NULL);
  if (status == net_SUCCESS)
    status = net_classify_picture(context, &picture, probabilities, &best);
  if (status == net_SUCCESS)
    printf("%.3f %s\n", probabilities[best], net_label(best));
  else
    fprintf(stderr, "classify: %s\n", net_error_string(status));
  net_destroy(context);
  free(pixels);
  return status != net_SUCCESS;
}
