#include "tools/graft/bench_program.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "tools/graft/batches.h"
#include "tools/graft/driver_program.h"
#include "tools/graft/runner.h"

#include <fmt/core.h>

namespace graft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view mainText = R"(#include "library.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void require(int holds, const char *message) {{
  if (!holds) {{
    fprintf(stderr, "%s\n", message);
    exit(1);
  }}
}}
static void check(int status) {{ require(status == 0, {name}_error_string(status)); }}
/* An integer may be an index, and only zero is sure to be in range. */
static void *buffer(size_t bytes, int isReal) {{
  float *values = calloc(bytes + 1, 1);
  require(values != NULL, "out of memory");
  for (size_t i = 0; isReal && i < bytes / sizeof(float); ++i)
    values[i] = 2.0f * rand() / RAND_MAX - 1;
  return values;
}}
static double now(void) {{
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}}
static int compare(const void *a, const void *b) {{
  const double first = *(const double *)a, second = *(const double *)b;
  return (first > second) - (first < second);
}}

enum {{ fewest = 5, most = 100000 }};
static double times[most];
static int timeCalls({name}_context *context, void *const *arguments, double seconds) {{
  int count = 0;
  for (const double end = now() + seconds * 1e3; count < fewest || (count < most && now() < end);) {{
    const double start = now();
    check({name}_call(context, {entry}, arguments));
    times[count++] = now() - start;
  }}
  return count;
}}

int main(int argc, char **argv) {{
  int threads = {threads};
  double seconds = {seconds};
  char extra;
  require(argc <= 3 && (argc < 2 || sscanf(argv[1], "%4d%c", &threads, &extra) == 1) &&
              (argc < 3 || sscanf(argv[2], "%lf%c", &seconds, &extra) == 1),
          "the arguments are [THREADS [SECONDS]]");
  void *const arguments[] = {{{buffers}NULL}};
  {name}_context *context = NULL;
  check({name}_create(&context, threads, NULL));
  timeCalls(context, arguments, seconds / 5);
  const int runs = timeCalls(context, arguments, seconds);
  qsort(times, runs, sizeof times[0], compare);
  threads = {name}_threads(context);
  printf("{name}: median %.3f ms, minimum %.3f ms, p99 %.3f ms (%d runs, %s, %d thread%s)\n",
         times[runs / 2], times[0], times[(int)(0.99 * (runs - 1) + 0.5)], runs,
         {name}_variant(context), threads, threads == 1 ? "" : "s");
  {name}_destroy(context);
}}
)";

} // namespace

void writeBenchProgram(const Manifest& manifest, const fs::path& folder,
                       const BenchCommand& command) {
  if (manifest.architecture == Manifest::cuda)
    fail("-o writes a program for a processor; time a CUDA library where its GPU is");
  const size_t index = findEntry(manifest, command.entry);
  if (command.profile || command.json || command.count > 0 || index == anyCountEntry(manifest))
    fail("a benchmark program times one entry, without --profile, --json or --count");
  std::string buffers;
  for (const Manifest::Tensor& input : manifest.entries[index].inputs)
    buffers += fmt::format("buffer({}, {:d}), ", input.bytes, input.dtype == "f32");
  for (const Manifest::Tensor& output : manifest.entries[index].outputs)
    buffers += fmt::format("buffer({}, 0), ", output.bytes);

  const TemporaryFolder build;
  writeBytes(build.path() / "library.h", readBytes(folder / (manifest.name + ".h")));
  writeBytes(build.path() / "main.c",
             fmt::format(mainText, fmt::arg("name", manifest.name), fmt::arg("entry", index),
                         fmt::arg("threads", command.threads), fmt::arg("seconds", command.seconds),
                         fmt::arg("buffers", buffers)));
  linkStatically(manifest, folder, {build.path() / "main.c"}, build.path() / "bench");
  const fs::path program =
      command.output.empty() ? fs::path(manifest.name + "_bench") : command.output;
  writeBytes(program, readBytes(build.path() / "bench"));
  fs::permissions(program, fs::status(build.path() / "bench").permissions());
  print(fmt::format("wrote {}; copy it to the board, and run it with [THREADS [SECONDS]]\n",
                    program.string()));
}

} // namespace graft
