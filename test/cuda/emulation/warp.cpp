// Shuffles and tensor cores.

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "fail.h"
#include "grid.h"

#include <array>
#include <map>
#include <string>

namespace emulation {
namespace {

struct Shuffle {
  uint64_t given, taken;
  int laneMask;
};

void exchange(void* const* lanes) {
  for (int lane = 0; lane < warpLanes; ++lane) {
    auto& own = *static_cast<Shuffle*>(lanes[lane]);
    own.taken = static_cast<Shuffle*>(lanes[lane ^ own.laneMask])->given;
  }
}

struct Fragments {
  float* d;
  const uint32_t *a, *b;
};

template <class Half>
void unpack(uint32_t word, float& first, float& second) {
  const auto halves = __builtin_bit_cast(std::array<Half, 2>, word);
  first = static_cast<float>(halves[0]);
  second = static_cast<float>(halves[1]);
}

/// D[16][8] += A[16][Depth] B[Depth][8]. The layouts are those of CUTLASS's
/// cute/atom/mma_traits_sm80.hpp. With g = lane / 4 and p = 2 (lane % 4), a lane holds:
///   a[r]  A[g + 8 (r % 2)][p + 8 (r / 2)], and the next column in its high half
///   b[r]  B[p + 8 r][g], and the next row in its high half
///   d[r]  D[g + 8 (r / 2)][p + r % 2]
template <class Half, int Depth>
void multiply(void* const* lanes) {
  float a[16][Depth], b[Depth][8], product[16][8] = {};
  for (int lane = 0; lane < warpLanes; ++lane) {
    const auto& own = *static_cast<Fragments*>(lanes[lane]);
    const int g = lane / 4, p = 2 * (lane % 4);
    for (int r = 0; r < Depth / 4; ++r) {
      float* pair = &a[g + (8 * (r % 2))][p + (8 * (r / 2))];
      unpack<Half>(own.a[r], pair[0], pair[1]);
    }
    for (int r = 0; r < Depth / 8; ++r)
      unpack<Half>(own.b[r], b[p + (8 * r)][g], b[p + (8 * r) + 1][g]);
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < Depth; ++k)
      for (int column = 0; column < 8; ++column)
        product[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < warpLanes; ++lane)
    for (int r = 0; r < 4; ++r)
      static_cast<Fragments*>(lanes[lane])->d[r] +=
          product[(lane / 4) + (8 * (r / 2))][(2 * (lane % 4)) + (r % 2)];
}

struct Instruction {
  int depth;
  const char* type;
  void (*combine)(void* const*);
};

constexpr Instruction instructions[] = {{16, "f16", multiply<__half, 16>},
                                        {16, "bf16", multiply<__nv_bfloat16, 16>},
                                        {8, "f16", multiply<__half, 8>}};

/// Without spaces or quotes, so that a statement may be wrapped anywhere.
std::string spelling(const Instruction& instruction) {
  const std::string type = instruction.type;
  const bool deep = instruction.depth == 16;
  return "mma.sync.aligned.m16n8k" + std::to_string(instruction.depth) + ".row.col.f32." + type +
         "." + type + ".f32{%0,%1,%2,%3}," + (deep ? "{%4,%5,%6,%7},{%8,%9}" : "{%4,%5},{%6}") +
         ",{%0,%1,%2,%3};:+f(d[0]),+f(d[1]),+f(d[2]),+f(d[3]):r(a[0]),r(a[1])," +
         (deep ? "r(a[2]),r(a[3]),r(b[0]),r(b[1])" : "r(b[0])");
}

const Instruction& decode(const char* statement) {
  static std::map<const char*, const Instruction*> known;
  const Instruction*& found = known[statement];
  if (found != nullptr)
    return *found;
  std::string text;
  for (const char* letter = statement; *letter != '\0'; ++letter)
    if (*letter != ' ' && *letter != '"')
      text += *letter;
  for (const Instruction& instruction : instructions)
    if (spelling(instruction) == text)
      return *(found = &instruction);
  fail("unknown assembly: %s", statement);
}

} // namespace

uint64_t shuffleXor(unsigned members, uint64_t value, int laneMask, int line) {
  if (members != 0xffffffff || laneMask < 0 || laneMask >= warpLanes)
    fail("the shuffle on line %d is not among the 32 lanes of a whole warp", line);
  Shuffle own{value, 0, laneMask};
  joinWarp(&own, exchange, line);
  return own.taken;
}

void multiplyFragments(const char* statement, float (&d)[4], const uint32_t* a, int aCount,
                       const uint32_t* b, int bCount, int line) {
  const Instruction& instruction = decode(statement);
  if (aCount < instruction.depth / 4 || bCount < instruction.depth / 8)
    fail("the fragments on line %d are too short", line);
  Fragments own{d, a, b};
  joinWarp(&own, instruction.combine, line);
}

} // namespace emulation
