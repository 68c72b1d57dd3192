#include "codegen/target.h"

#include "compiler/error.h"

#include <algorithm>
#include <unistd.h>

namespace graft {
namespace {

constexpr Variant avx512{InstructionSet::Avx512, "avx512", 64, 32, false};
constexpr Variant avx2{InstructionSet::Avx2, "avx2", 32, 16, false};
constexpr Variant neon{InstructionSet::Neon, "neon", 16, 32, true};
constexpr int64_t kibibyte = 1024;

// Generic targets assume the small caches of their family: a Skylake client and a Cortex-A72.
Target genericX86() {
  return {"x86-64-linux", Architecture::X86_64, {avx512, avx2}, 32 * kibibyte, 512 * kibibyte};
}
Target genericArm() {
  return {"aarch64-linux", Architecture::AArch64, {neon}, 32 * kibibyte, 512 * kibibyte};
}

Target host() {
#ifdef __x86_64__
  Target target = genericX86();
  if (__builtin_cpu_supports("x86-64-v3") == 0)
    fail("this processor lacks AVX2; give --target x86-64-linux to compile for one that has it");
  target.variants = {__builtin_cpu_supports("x86-64-v4") != 0 ? avx512 : avx2};
#else
  Target target = genericArm();
#endif
  target.name = "host";
  // Where the system does not know a size, it says zero.
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    target.level1CacheBytes = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    target.level2CacheBytes = bytes;
  return target;
}

} // namespace

Target parseTarget(std::string_view name) {
  if (name == "host")
    return host();
  std::string known = "host";
  for (Target target : {genericX86(), genericArm()}) {
    if (name == target.name)
      return target;
    known += ", " + target.name;
    for (const Variant variant : target.variants) {
      const std::string narrowed = fmt::format("{}+{}", target.name, variant.name);
      if (name == narrowed)
        return {narrowed,
                target.architecture,
                {variant},
                target.level1CacheBytes,
                target.level2CacheBytes};
      if (target.variants.size() > 1)
        known += ", " + narrowed;
    }
  }
  fail("there is no target '{}'; choose from {}", name, known);
}

} // namespace graft
