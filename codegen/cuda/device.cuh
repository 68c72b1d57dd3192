#include <cmath>
#include <cstdint>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <type_traits>

#ifdef __CUDACC__
#pragma nv_diag_suppress declared_but_not_referenced // Not every index needs every variable.
#endif

namespace {

#define GRAFT_DEVICE [[maybe_unused]] __device__ __forceinline__

// Moving numbers. Half precision is only a way to store them: arithmetic is in float.

/// Neighbouring elements, moved by one instruction (or two, past 16 bytes).
template <typename T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T at[N];
};

template <typename T>
constexpr bool isHalf = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <typename T>
GRAFT_DEVICE auto widen(T x) {
  if constexpr (isHalf<T>)
    return float(x);
  else
    return x;
}

/// Where `inside` is false, the address may be anything. Only bytes have a `fill`.
template <typename T>
GRAFT_DEVICE auto load(const T* buffer, int offset, bool inside = true, int fill = 0) {
  return inside ? widen(buffer[offset]) : fill;
}

/// For what other blocks of this launch wrote, which this block's cache knows nothing of.
template <typename T>
GRAFT_DEVICE T loadFresh(const volatile T* buffer, int offset, bool inside = true) {
  return inside ? buffer[offset] : 0;
}

/// Plain words, since the compiler splits up a copy of a struct of halves.
template <int Bytes>
using Words =
    Pack<std::conditional_t<Bytes % 4 == 0, uint32_t, uint8_t>, Bytes % 4 == 0 ? Bytes / 4 : Bytes>;

template <int N, typename T>
GRAFT_DEVICE Pack<T, N> loadPack(const T* buffer, int offset, bool inside = true, int fill = 0) {
  using Raw = Words<sizeof(T) * N>;
  Raw raw = {};
  if constexpr (sizeof(T) == 1) {
#pragma unroll
    for (auto& word : raw.at)
      word = uint8_t(fill) * 0x01010101U;
  }
  if (inside)
    raw = *reinterpret_cast<const Raw*>(buffer + offset);
#ifdef __CUDA_ARCH__
  // Otherwise a lone word is loaded as two halves, and put together again.
  if constexpr (sizeof raw == 4 && sizeof(T) == 2)
    asm("" : "+r"(raw.at[0]));
#endif
  Pack<T, N> pack;
  memcpy(static_cast<void*>(&pack), &raw, sizeof raw);
  return pack;
}

/// Where `inside` is false, this stores zeros.
template <int N, typename T>
GRAFT_DEVICE void storePack(T* buffer, int offset, const Pack<T, N>& pack, bool inside = true) {
  Words<sizeof(T) * N> raw;
  memcpy(&raw, &pack, sizeof raw);
#pragma unroll
  for (auto& word : raw.at)
    word = inside ? word : 0;
  *reinterpret_cast<decltype(raw)*>(buffer + offset) = raw;
}

/// Zero from element `count` on.
template <int N, typename T>
GRAFT_DEVICE Pack<T, N> keepFirst(int count, Pack<T, N> pack) {
#pragma unroll
  for (int i = 0; i < N; ++i)
    if (i >= count)
      pack.at[i] = T(0.0F);
  return pack;
}

/// Converts `part` into the elements of `pack` from `first` on.
template <int N, typename T, int M, typename U>
GRAFT_DEVICE void place(Pack<T, N>& pack, int first, const Pack<U, M>& part) {
  if constexpr (std::is_same_v<T, U>) {
    memcpy(static_cast<void*>(pack.at + first), &part, sizeof part);
  } else {
#pragma unroll
    for (int i = 0; i < M; ++i)
      pack.at[first + i] = T(widen(part.at[i]));
  }
}

/// Converts to a pointer of whatever type is wanted.
struct Address {
  void* at;
  template <typename T>
  __device__ operator T*() const {
    return static_cast<T*>(at);
  }
};

GRAFT_DEVICE bool within(int index, int extent) { return unsigned(index) < unsigned(extent); }

/// The value of the thread whose number differs from this one's by `mask`.
template <typename T>
GRAFT_DEVICE T exchange(T x, int mask) {
  return T(__shfl_xor_sync(0xffffffff, +x, mask));
}

/// True in just one of the `blocks` that share a counter, once they have all stored their results.
/// The counter wraps to zero, ready for the next launch.
GRAFT_DEVICE bool isLastToArrive(uint32_t* counter, uint32_t blocks) {
  // A fence also orders the stores that its thread has seen through a barrier.
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

/// Starts bringing part of a buffer into this multiprocessor's cache.
template <int Threads, typename T>
GRAFT_DEVICE void prefetch([[maybe_unused]] const T* buffer, int first, int end) {
  constexpr int line = 128 / sizeof(T);
#pragma unroll 1
  for (int offset = first + threadIdx.x * line; offset < end; offset += Threads * line) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(buffer + offset)));
#endif
  }
}

/// Lets the next kernel start launching, and waits for the one before to finish.
GRAFT_DEVICE void followPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

// The functions that scalar ops are written in. `max` and `min` give NaN for a NaN.

template <typename T>
GRAFT_DEVICE T max(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else
#endif
    return a > b || a != a ? a : b;
}

template <typename T>
GRAFT_DEVICE T min(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else
#endif
    return a < b || a != a ? a : b;
}

/// The maximum of each half and zero.
template <int N, typename T>
GRAFT_DEVICE Pack<T, N> rectify(Pack<T, N> pack) {
#if __CUDA_ARCH__ >= 800
  using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
#pragma unroll
  for (int i = 0; i < N; i += 2) {
    const Pair pair = __hmax2_nan(Pair(pack.at[i], pack.at[i + 1]), Pair(T(0.0F), T(0.0F)));
    pack.at[i] = pair.x;
    pack.at[i + 1] = pair.y;
  }
#else
#pragma unroll
  for (T& half : pack.at)
    half = T(max(float(half), 0.0F));
#endif
  return pack;
}

/// Within 1e-5, relatively. An exact quotient takes five times as long.
GRAFT_DEVICE float sigmoid(float a) { return __fdividef(1.0F, 1.0F + __expf(-a)); }

template <typename T>
GRAFT_DEVICE T abs(T a) {
  if constexpr (std::is_floating_point_v<T>)
    return std::fabs(a);
  else if constexpr (std::is_signed_v<T>)
    return a < 0 ? T(0 - uint64_t(a)) : a;
  else
    return a;
}

template <typename T>
GRAFT_DEVICE T divide(T a, T b) {
  if constexpr (std::is_floating_point_v<T>)
    return a / b;
  else if (std::is_signed_v<T> && b == T(-1))
    return T(0 - uint64_t(a));
  else
    return b == 0 ? T(0) : T(a / b);
}

template <typename T>
GRAFT_DEVICE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <typename T>
GRAFT_DEVICE T shiftLeft(T a, T count) {
  return uint64_t(count) < 8 * sizeof(T) ? T(uint64_t(a) << count) : T(0);
}

template <typename T>
GRAFT_DEVICE T shiftRight(T a, T count) {
  constexpr int lastBit = 8 * sizeof(T) - 1;
  return uint64_t(count) <= lastBit ? T(a >> count) : T(a >> lastBit >> 1);
}

template <typename To, typename From>
GRAFT_DEVICE auto bitCast(From x) {
  To bits;
  memcpy(static_cast<void*>(&bits), &x, sizeof bits);
  return widen(bits);
}

using std::atan;
using std::cos;
using std::erf;
using std::exp;
using std::expm1;
using std::floor;
using std::fmod;
using std::log;
using std::log1p;
using std::nearbyint;
using std::pow;
using std::sin;
using std::sqrt;
using std::tanh;

/// Truncates, saturates, and gives 0 for NaN.
template <typename To, typename From>
GRAFT_DEVICE To toInteger(From x) {
  constexpr int bits = 8 * sizeof(To) - (std::is_signed_v<To> ? 1 : 0);
  constexpr To largest = To(~uint64_t(0) >> (64 - bits));
  constexpr From pastLargest = From(2) * From(uint64_t(1) << (bits - 1));
  if (!(x < pastLargest))
    return x != x ? To(0) : largest;
  return To(max(x, std::is_signed_v<To> ? -pastLargest : From(0)));
}

// Tensor cores.

template <typename T>
GRAFT_DEVICE void mma(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  // clang-format off
  if constexpr (std::is_same_v<T, __half>)
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  else
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  // clang-format on
}

/// All that sm_75 has.
template <typename T>
GRAFT_DEVICE void mma(float (&d)[4], const uint32_t (&a)[2], const uint32_t (&b)[1]) {
  // clang-format off
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(b[0]));
  // clang-format on
}

template <typename T>
GRAFT_DEVICE void mma(int32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  // clang-format off
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  // clang-format on
}

/// sm_75 takes eight rows at a time.
template <typename T>
GRAFT_DEVICE void mma(int32_t (&d)[4], const uint32_t (&a)[2], const uint32_t (&b)[1]) {
  // clang-format off
  asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0,%1}, {%4}, {%6}, {%0,%1}; mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%2,%3}, {%5}, {%6}, {%2,%3};" : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(b[0]));
  // clang-format on
}

/// Adds 32 terms to each sum of a warp's tile. An instruction takes `InOne` words of each thread's.
///
/// Thread t holds terms 8 (t % 4) onwards of rows t / 4, t / 4 + 8, ... and of one column in each
/// eight. That is not the order in which the instruction numbers its terms, but a sum does not care
/// as long as both factors agree, and it lets a thread fetch its share in one load.
template <int InOne, typename Sum, typename T, typename U, int RowTiles, int ColumnTiles>
GRAFT_DEVICE void multiplyTiles(Sum (&sums)[RowTiles][ColumnTiles][4],
                                const Pack<T, 8> (&rows)[2 * RowTiles],
                                const Pack<U, 8> (&columns)[ColumnTiles]) {
  constexpr int words = 2 * sizeof(T);
  uint32_t rowWords[2 * RowTiles][words], columnWords[ColumnTiles][words];
  memcpy(rowWords, rows, sizeof rowWords);
  memcpy(columnWords, columns, sizeof columnWords);
#pragma unroll
  for (int first = 0; first < words; first += InOne)
#pragma unroll
    for (int m = 0; m < RowTiles; ++m)
#pragma unroll
      for (int n = 0; n < ColumnTiles; ++n) {
        uint32_t a[2 * InOne], b[InOne];
#pragma unroll
        for (int i = 0; i < InOne; ++i) {
          a[2 * i] = rowWords[2 * m][first + i];
          a[2 * i + 1] = rowWords[2 * m + 1][first + i];
          b[i] = columnWords[n][first + i];
        }
        mma<T>(sums[m][n], a, b);
      }
}

#undef GRAFT_DEVICE

} // namespace
