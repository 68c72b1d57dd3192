#pragma once

#include <stdint.h>

// Calls a compiled library with guarded buffers. This is C so that one text serves both inside
// graft and in the program that graft builds for an emulator or a GPU.

#ifdef __cplusplus
extern "C" {
#endif

/// A function that fails does not return: it throws, or ends the process with a message.
struct DrivenLibrary {
  void* self;
  void* (*create)(void* self, int threads);
  void (*run)(void* context, uint64_t entry, void* const* arguments, uint64_t count);
  void (*destroy)(void* context);
};

/// Makes the calls in one file and writes their outputs, back to back, to another. Every number is
/// a `uint64_t`:
///   requests = count, session...
///   session  = threads, count, call...
///   call     = entry, input count, output count, argument...
///   argument = byte count, element width, and for an input its bytes
void driveLibrary(const struct DrivenLibrary* library, const char* requestFile,
                  const char* replyFile);

#ifdef __cplusplus
}
#endif
