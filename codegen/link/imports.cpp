#include "codegen/link/imports.h"

#include <algorithm>
#include <array>

namespace graft {
namespace {

constexpr std::string_view libc = "libc.so.6";
constexpr std::string_view libm = "libm.so.6";
// Part of libc since glibc 2.34, which still accepts these references.
constexpr std::string_view libpthread = "libpthread.so.0";

constexpr auto imports = std::to_array<Import>({
    {libc, "clock_gettime", false, "GLIBC_2.17"},
    {libc, "dl_iterate_phdr"},
    {libc, "free"},
    {libc, "getauxval", false, "GLIBC_2.16"},
    {libc, "getpid"},
    {libc, "malloc"},
    {libc, "memcmp"},
    {libc, "memcpy", true, "GLIBC_2.14"},
    {libc, "memmove", true},
    {libc, "memset", true},
    {libc, "pthread_attr_destroy"},
    {libc, "pthread_attr_init"},
    {libc, "sched_getaffinity", false, "GLIBC_2.3.4"},
    {libc, "sched_yield"},
    {libc, "sigfillset"},
    {libc, "syscall"},
    {libc, "sysconf"},
    {libm, "atan", true},
    {libm, "cos", true},
    {libm, "erf", true},
    {libm, "erff", true},
    {libm, "exp", true},
    {libm, "expf", true},
    {libm, "expm1", true},
    {libm, "floor", true},
    {libm, "floorf", true},
    {libm, "fmod", true},
    {libm, "fmodf", true},
    {libm, "log", true},
    {libm, "log1p", true},
    {libm, "logf", true},
    {libm, "pow", true},
    {libm, "powf", true},
    {libm, "sin", true},
    {libm, "sincos", true},
    {libm, "sqrt", true},
    {libm, "sqrtf", true},
    {libm, "tanh", true},
    {libm, "tanhf", true},
    {libpthread, "pthread_attr_setstacksize"},
    {libpthread, "pthread_create"},
    {libpthread, "pthread_join"},
    {libpthread, "pthread_sigmask"},
});

} // namespace

std::string_view Import::home(Architecture architecture) const {
  if (architecture != Architecture::Android)
    return library;
  return library == libm ? "libm.so" : "libc.so";
}

/// A port of glibc gives its first version to all that is older.
std::string_view Import::version(Architecture architecture) const {
  switch (architecture) {
  case Architecture::X86_64:
    return x86Version;
  case Architecture::Armv7:
    return symbol == "clock_gettime" || symbol == "getauxval" ? x86Version : "GLIBC_2.4";
  case Architecture::Android:
    return "LIBC";
  default:
    return "GLIBC_2.17";
  }
}

std::span<const Import> allImports() { return imports; }

const Import* findImport(std::string_view symbol) {
  auto found = std::ranges::find(imports, symbol, &Import::symbol);
  return found == imports.end() ? nullptr : &*found;
}

} // namespace graft
