#include "driver.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/// A buffer cannot touch a guard page at both ends, so sessions take turns. Their fills differ
/// too, so that a result which depends on unwritten memory does not repeat.
struct Placement {
  bool atEnd; ///< Otherwise one element past the start of a page, and so unaligned.
  unsigned char fill;
};
static const struct Placement placements[] = {{true, 0xff}, {false, 0x7b}};

/// `bytes` at `data`, within filled `pages` that have an inaccessible page on each side.
struct Buffer {
  unsigned char *pages, *data;
  size_t span, bytes;
};

static void require(bool condition, const char* problem) {
  if (!condition) {
    fputs(problem, stderr);
    _exit(1);
  }
}

static void readBytes(FILE* requests, void* data, size_t bytes) {
  require(fread(data, 1, bytes, requests) == bytes, "its inputs were cut short");
}

static uint64_t readNumber(FILE* requests) {
  uint64_t number = 0;
  readBytes(requests, &number, sizeof number);
  return number;
}

static size_t pageBytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static struct Buffer allocate(size_t bytes, size_t width, struct Placement placement) {
  const size_t page = pageBytes(), span = (bytes + width + page - 1) / page * page;
  unsigned char* mapping =
      mmap(NULL, span + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapping != MAP_FAILED && mprotect(mapping + page, span, PROT_READ | PROT_WRITE) == 0,
          "there is not enough memory for its inputs and outputs");
  unsigned char* pages = memset(mapping + page, placement.fill, span);
  return (struct Buffer){pages, pages + (placement.atEnd ? span - bytes : width), span, bytes};
}

static bool holdsOnly(unsigned char fill, const unsigned char* first, const unsigned char* end) {
  while (first != end && *first == fill)
    ++first;
  return first == end;
}

static void release(struct Buffer buffer, struct Placement placement) {
  require(holdsOnly(placement.fill, buffer.pages, buffer.data) &&
              holdsOnly(placement.fill, buffer.data + buffer.bytes, buffer.pages + buffer.span),
          "it wrote outside an output, which is a bug in Graft");
  munmap(buffer.pages - pageBytes(), buffer.span + (2 * pageBytes()));
}

static void makeCall(const struct DrivenLibrary* library, void* context, struct Placement placement,
                     FILE* requests, FILE* replies) {
  const uint64_t entry = readNumber(requests);
  const uint64_t samples = readNumber(requests);
  const uint64_t inputs = readNumber(requests);
  const uint64_t count = inputs + readNumber(requests);
  struct Buffer buffers[count + 1];
  void* arguments[count + 1];
  uint64_t sizes[count + 1];
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t bytes = sizes[i] = readNumber(requests);
    buffers[i] = allocate(bytes, readNumber(requests), placement);
    arguments[i] = buffers[i].data;
    if (i < inputs) {
      readBytes(requests, buffers[i].data, bytes);
      mprotect(buffers[i].pages, buffers[i].span, PROT_READ);
    }
  }
  library->run(context, &(struct DrivenCall){entry, samples, inputs, count, arguments, sizes});
  for (uint64_t i = 0; i < count; ++i) {
    if (i >= inputs)
      fwrite(buffers[i].data, 1, buffers[i].bytes, replies);
    release(buffers[i], placement);
  }
}

void driveLibrary(const struct DrivenLibrary* library, const char* requestFile,
                  const char* replyFile) {
  FILE* requests = fopen(requestFile, "rb");
  FILE* replies = fopen(replyFile, "wb");
  require(requests != NULL && replies != NULL, "its temporary files could not be opened");
  const uint64_t sessions = readNumber(requests);
  for (uint64_t session = 0; session < sessions; ++session) {
    const struct Placement placement = placements[session % 2];
    void* context = library->create(library->self, (int)readNumber(requests));
    for (uint64_t calls = readNumber(requests); calls > 0; --calls)
      makeCall(library, context, placement, requests, replies);
    library->destroy(context);
  }
  fclose(requests);
  require(ferror(replies) == 0 && fclose(replies) == 0, "its outputs could not be written");
}
