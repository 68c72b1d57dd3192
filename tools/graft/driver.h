#pragma once

#include <stdint.h>

// Calls a compiled library with guarded buffers. This is C so that one text serves both inside
// graft and in the program that graft builds for an emulator or a GPU.

#ifdef __cplusplus
extern "C" {
#endif

struct DrivenCall {
  uint64_t entry;   ///< One past the last stands for the call that takes any count.
  uint64_t samples; ///< That count.
  uint64_t inputCount, argumentCount;
  void* const* arguments;
  const uint64_t* bytes; ///< Of each argument.
};

/// A function that fails does not return: it throws, or ends the process with a message.
struct DrivenLibrary {
  void* self;
  void* (*create)(void* self, int threads);
  void (*run)(void* context, const struct DrivenCall* call);
  void (*destroy)(void* context);
};

/// Makes the calls in one file and writes their outputs, back to back, to another. Every number is
/// a `uint64_t`:
///   requests = count, session...
///   session  = threads, count, call...
///   call     = entry, samples, input count, output count, argument...
///   argument = byte count, element width, and for an input its bytes
void driveLibrary(const struct DrivenLibrary* library, const char* requestFile,
                  const char* replyFile);

#ifdef __cplusplus
}
#endif
