#pragma once

// Vectors for the code that handles pictures. They have sixteen lanes on every processor, and the
// compiler splits them where registers are narrower.

#include "runtime/embedded/features.h"

#include <stdint.h>
#include <string.h>

// Products are rounded before they are added, so every processor gives the same values.
#pragma STDC FP_CONTRACT OFF
// Vectors are only passed to functions that are inlined.
#pragma GCC diagnostic ignored "-Wpsabi"
#define GRAFT_INLINE static inline __attribute__((always_inline))

/// Defines `name(features, argument)` as the inline `body`, compiled for each width of register.
#ifdef __x86_64__
#define GRAFT_FOR_EACH_PROCESSOR(name, body, Argument)                                             \
  __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw"))) static void name##Avx512(          \
      Argument argument) {                                                                         \
    body(argument);                                                                                \
  }                                                                                                \
  __attribute__((target("avx2"))) static void name##Avx2(Argument argument) { body(argument); }    \
  __attribute__((noinline)) static void name##Sse2(Argument argument) { body(argument); }          \
  static void name(size_t features, Argument argument) {                                           \
    (features & GraftAvx512 ? name##Avx512                                                         \
     : features & GraftAvx2 ? name##Avx2                                                           \
                            : name##Sse2)(argument);                                               \
  }
#else
#define GRAFT_FOR_EACH_PROCESSOR(name, body, Argument)                                             \
  static void name(size_t features, Argument argument) {                                           \
    (void)features;                                                                                \
    body(argument);                                                                                \
  }
#endif

enum { Lanes = 16 };

typedef float Floats __attribute__((vector_size(4 * Lanes)));
typedef int32_t Integers __attribute__((vector_size(4 * Lanes)));
typedef uint32_t Words __attribute__((vector_size(4 * Lanes)));
typedef uint8_t Bytes __attribute__((vector_size(Lanes), aligned(1), may_alias));
typedef uint32_t FourWords __attribute__((vector_size(16), aligned(1), may_alias));

GRAFT_INLINE int smaller(int a, int b) { return a < b ? a : b; }

GRAFT_INLINE Floats byteOf(Words words, int index) {
  return __builtin_convertvector((Integers)(words >> 8 * index & 255), Floats);
}

GRAFT_INLINE Integers roundToLevels(Floats values) {
  const Integers rounded = __builtin_convertvector(values + 0.5f, Integers);
  const Integers black = {0};
  return __builtin_elementwise_min(__builtin_elementwise_max(rounded, black), black + 255);
}

/// The reverse of `byteOf`, for four vectors.
GRAFT_INLINE Words packBytes(const Floats* values) {
  return (Words)roundToLevels(values[0]) | (Words)roundToLevels(values[1]) << 8 |
         (Words)roundToLevels(values[2]) << 16 | (Words)roundToLevels(values[3]) << 24;
}

#define GRAFT_IN_QUARTERS(x, y, a, b, c, d)                                                        \
  __builtin_shufflevector(x, y, a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8,       \
                          d + 8, a + 12, b + 12, c + 12, d + 12)

/// Transposes the 4 by 4 words in each quarter of four vectors. No word leaves its 128 bits.
GRAFT_INLINE void transposeQuarters(Words words[4]) {
  const Words a = GRAFT_IN_QUARTERS(words[0], words[1], 0, 16, 1, 17);
  const Words b = GRAFT_IN_QUARTERS(words[0], words[1], 2, 18, 3, 19);
  const Words c = GRAFT_IN_QUARTERS(words[2], words[3], 0, 16, 1, 17);
  const Words d = GRAFT_IN_QUARTERS(words[2], words[3], 2, 18, 3, 19);
  words[0] = GRAFT_IN_QUARTERS(a, c, 0, 1, 16, 17);
  words[1] = GRAFT_IN_QUARTERS(a, c, 2, 3, 18, 19);
  words[2] = GRAFT_IN_QUARTERS(b, d, 0, 1, 16, 17);
  words[3] = GRAFT_IN_QUARTERS(b, d, 2, 3, 18, 19);
}

/// Reads sixteen bytes from each of sixteen rows, so that each row has a lane.
GRAFT_INLINE void loadColumns(const uint8_t* const* rows, size_t column, Words words[4]) {
#define GRAFT_TWO_ROWS(row)                                                                        \
  __builtin_shufflevector(*(const FourWords*)(rows[row] + column),                                 \
                          *(const FourWords*)(rows[row + 4] + column), 0, 1, 2, 3, 4, 5, 6, 7)
#pragma unroll
  for (int row = 0; row < 4; ++row)
    words[row] = __builtin_shufflevector(GRAFT_TWO_ROWS(row), GRAFT_TWO_ROWS(row + 8), 0, 1, 2, 3,
                                         4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  transposeQuarters(words);
}

/// One vector for each of the sixteen columns that `loadColumns` read.
GRAFT_INLINE void unpackColumns(const Words words[4], Floats* columns) {
#pragma unroll
  for (int column = 0; column < Lanes; ++column)
    columns[column] = byteOf(words[column / 4], column % 4);
}

/// Rounds sixteen columns to bytes, and writes each lane to its row.
GRAFT_INLINE void storeColumns(const Floats* columns, uint8_t* corner, size_t rowStride) {
  Words words[4];
#pragma unroll
  for (int word = 0; word < 4; ++word)
    words[word] = packBytes(columns + 4 * word);
  transposeQuarters(words);
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    const Words all = words[row];
    *(FourWords*)(corner + row * rowStride) = __builtin_shufflevector(all, all, 0, 1, 2, 3);
    *(FourWords*)(corner + (row + 4) * rowStride) = __builtin_shufflevector(all, all, 4, 5, 6, 7);
    *(FourWords*)(corner + (row + 8) * rowStride) = __builtin_shufflevector(all, all, 8, 9, 10, 11);
    *(FourWords*)(corner + (row + 12) * rowStride) =
        __builtin_shufflevector(all, all, 12, 13, 14, 15);
  }
}
