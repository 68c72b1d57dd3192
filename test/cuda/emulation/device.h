#pragma once

// What device code may use. It includes little, since every test compiles it.

#include <math.h>
#include <stdint.h>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, so one copy will do. AddressSanitizer puts red zones in a section only
// if its name is not an identifier.
#define __shared__ static __attribute__((used, section(".shared")))

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace emulation {

// Each of these waits for the block or the warp. `line` tells one call from another.
bool barrier(bool vote, int line);
uint64_t shuffleXor(unsigned members, uint64_t value, int laneMask, int line);
void multiplyFragments(const char* statement, void* d, const uint32_t* a, int aCount,
                       const uint32_t* b, int bCount, int line);

} // namespace emulation

inline void __syncthreads(int line = __builtin_LINE()) { emulation::barrier(false, line); }

inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return emulation::barrier(vote != 0, line);
}

inline void __threadfence() {}

inline unsigned atomicInc(unsigned* counter, unsigned limit) {
  const unsigned old = *counter;
  *counter = old >= limit ? 0 : old + 1;
  return old;
}

template <class T>
T __shfl_xor_sync(unsigned members, T value, int laneMask, int line = __builtin_LINE()) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  using Bits = unsigned _BitInt(8 * sizeof(T));
  const uint64_t bits =
      emulation::shuffleXor(members, __builtin_bit_cast(Bits, value), laneMask, line);
  return __builtin_bit_cast(T, static_cast<Bits>(bits));
}

inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float x, float y) { return x / y; }
#define __expf expf // glibc declares this name, but does not export it.
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

// The only assembly known is `mma.sync`, on operands named `d`, `a` and `b`.
#define asm(...)                                                                                   \
  ::emulation::multiplyFragments(#__VA_ARGS__, d, a, sizeof(a) / 4, b, sizeof(b) / 4, __LINE__)
