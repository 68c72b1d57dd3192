// Prints what `model_create` says. It needs none of CUDA's headers.

#include "model.h"

#include <stdio.h>

int main(void) {
  model_context* context = NULL;
  const int status = model_create(&context, 1, NULL);
  printf("%s: %s\n", context ? "a context" : "no context", model_error_string(status));
  model_destroy(context);
  return 0;
}
