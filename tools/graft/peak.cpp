#include "tools/graft/peak.h"

#include "runtime/training/progress.h"

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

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
      sums[chain] = sums[chain] * factor + other;
  }
  for (const Vector& sum : sums)
    for (int lane = 0; lane < lanes; ++lane)
      opaque = sum[lane];
  return rounds * lanes * Chains;
}

struct alignas(64) Block {
  std::array<float, 128> values;
};

/// Returns how many bytes it read.
template <typename Vector>
[[gnu::always_inline]] inline double read(std::span<const Block> blocks, int64_t rounds) {
  for (int64_t round = 0; round < rounds; ++round)
    for (const Block& block : blocks) {
#pragma GCC unroll 32
      for (size_t index = 0; index < sizeof block / sizeof(Vector); ++index) [[maybe_unused]]
        const Vector loaded = reinterpret_cast<const volatile Vector*>(&block)[index];
    }
  return static_cast<double>(rounds * blocks.size_bytes());
}

struct Loops {
  double (*multiplyAdd)();
  double (*read)(std::span<const Block>, int64_t);
};

#ifdef __x86_64__
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

[[gnu::target("avx512f")]] double multiplyAddAvx512() { return multiplyAdd<Floats16, 16>(); }
[[gnu::target("avx2,fma")]] double multiplyAddAvx2() { return multiplyAdd<Floats8, 12>(); }
[[gnu::target("avx512f")]] double readAvx512(std::span<const Block> blocks, int64_t rounds) {
  return read<Floats16>(blocks, rounds);
}
[[gnu::target("avx2")]] double readAvx2(std::span<const Block> blocks, int64_t rounds) {
  return read<Floats8>(blocks, rounds);
}
#endif

Loops widestLoops() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return {multiplyAddAvx512, readAvx512};
  if (__builtin_cpu_supports("fma"))
    return {multiplyAddAvx2, readAvx2};
#endif
  return {multiplyAdd<Floats4, 24>, read<Floats4>};
}

/// `work` returns how much it did.
double bestRate(int attempts, const std::function<double()>& work) {
  double best = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const training::Stopwatch stopwatch;
    const double count = work();
    best = std::max(best, count / stopwatch.seconds());
  }
  return best;
}

} // namespace

double measurePeakMultiplyAdds() { return bestRate(100, widestLoops().multiplyAdd); }

double measurePeakReading(int64_t bytes) {
  // Enough to time; and a buffer that no cache of one core holds.
  constexpr int64_t leastRead = 8 << 20, largestBuffer = 128 << 20;
  const std::vector<Block> blocks(std::min(bytes, largestBuffer) / sizeof(Block) + 1);
  const int64_t rounds = leastRead / (std::ssize(blocks) * sizeof(Block)) + 1;
  return bestRate(8, [&] { return widestLoops().read(blocks, rounds); });
}

} // namespace graft
