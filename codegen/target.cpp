#include "codegen/target.h"

#include "runtime/error.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <unistd.h>

namespace graft {
namespace {

constexpr Features avx512 = GraftAvx2 | GraftAvx512, avx512Vnni = avx512 | GraftAvx512Vnni;
constexpr int64_t kibibyte = 1024;

// Generic targets assume the small caches of their family: a Skylake client and a Cortex-A72.
Target genericX86() {
  return {"x86-64-linux",
          Architecture::X86_64,
          {{"avx512bf16", avx512Vnni | GraftAvx512Bf16, 64, 32, DType::BF16},
           {"avx512vbmi", avx512Vnni | GraftAvx512Vbmi, 64, 32, DType::I8},
           {"avx512vnni", avx512Vnni, 64, 32, DType::I8},
           {"avx512", avx512, 64, 32},
           {"avxvnni", GraftAvx2 | GraftAvxVnni, 32, 16, DType::I8},
           {"avx2", GraftAvx2, 32, 16}},
          32 * kibibyte,
          512 * kibibyte};
}
Target genericArm() {
  return {"aarch64-linux",
          Architecture::AArch64,
          {{"fp16", GraftNeon | GraftDotProduct | GraftHalf, 16, 32, DType::F16},
           {"dotprod", GraftNeon | GraftDotProduct, 16, 32, DType::I8},
           {"neon", GraftNeon, 16, 32}},
          32 * kibibyte,
          512 * kibibyte};
}
Target android() {
  Target target = genericArm();
  target.name = "aarch64-android";
  target.architecture = Architecture::Android;
  for (Variant& variant : target.variants)
    variant.features |= GraftAndroid;
  return target;
}
/// A Cortex-A7, as in the Raspberry Pi 2, whose cores share their second-level cache.
Target genericArmv7() {
  return {"armv7-linux",
          Architecture::Armv7,
          {{"neon", GraftNeon | GraftArmv7, 16, 16}},
          32 * kibibyte,
          256 * kibibyte};
}

Target withVariantsFor(Target target, const std::set<DType>& factors) {
  std::erase_if(target.variants, [&](const Variant& variant) {
    return variant.speciality && !factors.contains(*variant.speciality);
  });
  return target;
}

Target host(const std::set<DType>& factors) {
#ifdef __x86_64__
  Target target = withVariantsFor(genericX86(), factors);
#else
  Target target = withVariantsFor(genericArm(), factors);
#endif
  const auto fastest = std::ranges::find_if(target.variants, [](const Variant& variant) {
    return (variant.features & ~graftProcessorFeatures()) == 0;
  });
  if (fastest == target.variants.end())
    fail("this processor lacks AVX2; give --target x86-64-linux to compile for one that has it");
  target.variants = {*fastest};
  target.name = "host";
  // Where the system does not know a size, it says zero.
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    target.level1CacheBytes = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    target.level2CacheBytes = bytes;
  target.processors = std::clamp<int64_t>(sysconf(_SC_NPROCESSORS_CONF), 2, target.processors);
  return target;
}

} // namespace

Gpu parseGpu(std::string_view name) {
  // Each row is a typical device: T4, A100, A10, Jetson Orin NX, L4 and H100.
  constexpr auto gpus = std::to_array<Gpu>({{75, 40, 1024, 64 * kibibyte, 200, 64, 512},
                                            {80, 108, 2048, 164 * kibibyte, 1100, 64, 1024},
                                            {86, 72, 1536, 100 * kibibyte, 350, 128, 512},
                                            {87, 8, 1536, 164 * kibibyte, 110, 128, 1024},
                                            {89, 58, 1536, 100 * kibibyte, 150, 128, 512},
                                            {90, 132, 2048, 228 * kibibyte, 1700, 128, 2048}});
  constexpr std::string_view prefix = "sm_";
  constexpr int largest = 999;
  int capability = 0;
  if (!name.starts_with(prefix) ||
      std::from_chars(name.begin() + prefix.size(), name.end(), capability).ptr != name.end() ||
      capability < gpus.front().capability || capability > largest)
    fail("there is no CUDA architecture '{}' that Graft supports; give sm_75 or later, such as "
         "sm_87",
         name);
  Gpu gpu = *std::prev(std::ranges::upper_bound(gpus, capability, {}, &Gpu::capability));
  gpu.capability = capability;
  return gpu;
}

Target parseTarget(std::string_view name, const std::set<DType>& factors) {
  if (name == "host")
    return host(factors);
  if (name == "cuda")
    return {"cuda", Architecture::Cuda, {}, 64 * kibibyte, 1024 * kibibyte, parseGpu("sm_75")};
  std::string known = "host, cuda";
  for (Target target : {genericX86(), genericArm(), genericArmv7(), android()}) {
    if (name == target.name)
      return withVariantsFor(target, factors);
    known += ", " + target.name;
    for (const Variant variant : target.variants) {
      const std::string narrowed = fmt::format("{}+{}", target.name, variant.name);
      if (name == narrowed)
        return {narrowed,
                target.architecture,
                {variant},
                target.level1CacheBytes,
                target.level2CacheBytes};
      known += ", " + narrowed;
    }
  }
  fail("there is no target '{}'; choose from {}", name, known);
}

} // namespace graft
