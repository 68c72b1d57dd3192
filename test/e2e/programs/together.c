// Runs two models from many threads at once, each thread with contexts of its own. It writes each
// model's output for the input on stdin, and fails if any run gives other bytes.

#include "first.h"
#include "second.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { Threads = 8, Runs = 50, Outputs = first_run_matmul1_0_ELEMENTS };

static float input[first_run_x0_ELEMENTS], expected[2][Outputs];

/// The first run fills `outputs`, and the others must repeat it.
static int runBoth(float outputs[2][Outputs], int workers) {
  first_context* first = NULL;
  second_context* second = NULL;
  int failed = first_create(&first, workers, NULL) || second_create(&second, workers, NULL) ||
               first_run(first, input, outputs[0]) || second_run(second, input, outputs[1]);
  for (int run = 0; run < Runs && !failed; ++run) {
    float again[2][Outputs];
    failed = first_run(first, input, again[0]) || second_run(second, input, again[1]) ||
             memcmp(again, outputs, sizeof again) != 0;
  }
  first_destroy(first);
  second_destroy(second);
  return failed;
}

static void* work(void* failed) {
  float outputs[2][Outputs];
  *(int*)failed = runBoth(outputs, 2) || memcmp(outputs, expected, sizeof outputs) != 0;
  return NULL;
}

int main(void) {
  pthread_t threads[Threads];
  int failed[Threads], failures = !fread(input, sizeof input, 1, stdin) || runBoth(expected, 1);
  for (int index = 0; index < Threads; ++index)
    if (pthread_create(&threads[index], NULL, work, &failed[index]))
      return 1;
  for (int index = 0; index < Threads; ++index)
    failures += pthread_join(threads[index], NULL) || failed[index];
  return failures || !fwrite(expected, sizeof expected, 1, stdout);
}
