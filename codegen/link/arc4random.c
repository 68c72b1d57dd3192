#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

// LLVM names its temporary files with this, the only call that it needs from a glibc after 2.35.
// With one of its own, a wheel that is built on Debian 12 runs on Ubuntu 22.04.
__attribute__((visibility("hidden"))) uint32_t arc4random(void) {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0)
    abort();
  return value;
}
