#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace emulation {

/// For what a GPU would answer with a hang or with wrong values, not with an error code.
[[noreturn]] __attribute__((format(printf, 1, 2))) inline void fail(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  std::fputs("CUDA emulation: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
  std::abort();
}

} // namespace emulation
