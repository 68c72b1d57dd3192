/* A user's C99 program over two libraries. It prints what they compute. */

#include "first.h"
#include "second.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const float image[first_run_image_ELEMENTS] = {1, 2, 3, 4};
  float logits[2][4];
  float report[3];
  first_context* one;
  second_context* two;
  char* workspace = malloc(second_workspace_bytes(1) + 1);
  int status = first_create(&one, 3, NULL);
  if (status != first_SUCCESS) {
    printf("%d: %s\n", status, first_error_string(status));
    free(workspace);
    return 0;
  }
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  status = second_create(&two, 1, workspace + 1) || first_run(one, image, logits[0]) ||
           second_run(two, image, logits[1]) || first_report(one, report) ||
           first_report(one, report) ||
           first_run(one, NULL, logits[0]) != first_ERROR_NULL_ARGUMENT ||
           first_profile(one, first_report_ENTRY, NULL, NULL) != first_ERROR_NULL_ARGUMENT ||
           fegetround() != FE_UPWARD || fetestexcept(FE_ALL_EXCEPT);
  if (!status) {
    for (int model = 0; model < 2; ++model)
      printf("%g %g %g %g, ", logits[model][0], logits[model][1], logits[model][2],
             logits[model][3]);
    printf("calls %g, %s %g, denormal %g\n", report[0], first_variant(one), report[1], report[2]);
  }
  first_destroy(one);
  second_destroy(two);
  free(workspace);
  return status;
}
