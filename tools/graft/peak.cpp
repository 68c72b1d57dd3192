#include "tools/graft/peak.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace graft {
namespace {

using Floats4 = float __attribute__((vector_size(16)));

/// Runs independent chains of multiply-adds, enough to hide their latency and few enough to stay
/// in registers. Returns how many it did.
template <typename Vector, int Chains>
[[gnu::always_inline]] inline double multiplyAdd() {
  constexpr int64_t rounds = 200'000, lanes = sizeof(Vector) / sizeof(float);
  volatile float opaque = 0.5F; // Keeps the compiler from knowing or dropping the sums.
  const Vector factor = Vector{} + opaque, other = Vector{} + opaque;
  std::array<Vector, Chains> sums;
  for (Vector& sum : sums)
    sum = Vector{} + opaque;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
    for (int chain = 0; chain < Chains; ++chain)
      sums[chain] += factor * other;
  }
  for (const Vector& sum : sums)
    for (int lane = 0; lane < lanes; ++lane)
      opaque = sum[lane];
  return rounds * lanes * Chains;
}

#ifdef __x86_64__
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

[[gnu::target("avx512f")]] double multiplyAddAvx512() { return multiplyAdd<Floats16, 16>(); }
[[gnu::target("avx2,fma")]] double multiplyAddAvx2() { return multiplyAdd<Floats8, 12>(); }
#endif

double multiplyAddWidest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return multiplyAddAvx512();
  if (__builtin_cpu_supports("fma"))
    return multiplyAddAvx2();
#endif
  return multiplyAdd<Floats4, 24>();
}

} // namespace

double measurePeakMultiplyAdds() {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    const Clock::time_point start = Clock::now();
    const double count = multiplyAddWidest();
    best = std::max(best, count / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

} // namespace graft
