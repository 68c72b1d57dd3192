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
  void* d;
  const uint32_t *a, *b;
};

template <class Element, class Sum>
auto unpack(uint32_t word) {
  const auto elements = __builtin_bit_cast(std::array<Element, 4 / sizeof(Element)>, word);
  std::array<Sum, 4 / sizeof(Element)> values;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<Sum>(elements[i]); // NOLINT(bugprone-signed-char-misuse): a number
  return values;
}

/// D[16][8] += A[16][Depth] B[Depth][8]. The layouts are those of CUTLASS's
/// cute/atom/mma_traits_sm80.hpp. With n elements in a word, g = lane / 4 and p = lane % 4, a lane
/// holds:
///   a[r]  A[g + 8 (r % 2)][n p + 4 n (r / 2)], and the next columns in its higher bits
///   b[r]  B[n p + 4 n r][g], and the next rows in its higher bits
///   d[r]  D[g + 8 (r / 2)][2 p + r % 2]
/// Two m8n8k16 instructions on the halves of a and d, as in mma_traits_sm75.hpp, come to the same.
template <class A, class B, class Sum, int Depth>
void multiply(void* const* lanes) {
  constexpr int n = 4 / sizeof(A), words = Depth / (4 * n);
  Sum a[16][Depth], b[Depth][8], product[16][8] = {};
  for (int lane = 0; lane < warpLanes; ++lane) {
    const auto& own = *static_cast<Fragments*>(lanes[lane]);
    const int g = lane / 4, p = lane % 4;
    for (int i = 0; i < n; ++i) {
      for (int r = 0; r < 2 * words; ++r)
        a[g + (8 * (r % 2))][(n * p) + (4 * n * (r / 2)) + i] = unpack<A, Sum>(own.a[r])[i];
      for (int r = 0; r < words; ++r)
        b[(n * p) + (4 * n * r) + i][g] = unpack<B, Sum>(own.b[r])[i];
    }
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < Depth; ++k)
      for (int column = 0; column < 8; ++column)
        product[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < warpLanes; ++lane)
    for (int r = 0; r < 4; ++r)
      static_cast<Sum*>(static_cast<Fragments*>(lanes[lane])->d)[r] +=
          product[(lane / 4) + (8 * (r / 2))][(2 * (lane % 4)) + (r % 2)];
}

struct Instruction {
  const char *shape, *types;
  int words; ///< Of b.
  void (*combine)(void* const*);
};

constexpr Instruction instructions[] = {
    {"m16n8k16", "f32.f16.f16.f32", 2, multiply<__half, __half, float, 16>},
    {"m16n8k16", "f32.bf16.bf16.f32", 2, multiply<__nv_bfloat16, __nv_bfloat16, float, 16>},
    {"m16n8k8", "f32.f16.f16.f32", 1, multiply<__half, __half, float, 8>},
    {"m16n8k32", "s32.u8.s8.s32", 2, multiply<uint8_t, int8_t, int32_t, 32>},
    {"m8n8k16", "s32.u8.s8.s32", 1, multiply<uint8_t, int8_t, int32_t, 16>}};

/// Without spaces or quotes, so that a statement may be wrapped anywhere.
std::string spelling(const Instruction& instruction) {
  const std::string shape = instruction.shape, sum = instruction.types[0] == 'f' ? "+f" : "+r",
                    name = "mma.sync.aligned." + shape + ".row.col." + instruction.types;
  const bool deep = instruction.words == 2;
  const std::string code =
      shape.starts_with("m8")
          ? name + "{%0,%1},{%4},{%6},{%0,%1};" + name + "{%2,%3},{%5},{%6},{%2,%3};"
          : name + "{%0,%1,%2,%3}," + (deep ? "{%4,%5,%6,%7},{%8,%9}" : "{%4,%5},{%6}") +
                ",{%0,%1,%2,%3};";
  return code + ":" + sum + "(d[0])," + sum + "(d[1])," + sum + "(d[2])," + sum +
         "(d[3]):r(a[0]),r(a[1])," + (deep ? "r(a[2]),r(a[3]),r(b[0]),r(b[1])" : "r(b[0])");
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

void multiplyFragments(const char* statement, void* d, const uint32_t* a, int aCount,
                       const uint32_t* b, int bCount, int line) {
  const Instruction& instruction = decode(statement);
  if (aCount < 2 * instruction.words || bCount < instruction.words)
    fail("the fragments on line %d are too short", line);
  Fragments own{d, a, b};
  joinWarp(&own, instruction.combine, line);
}

} // namespace emulation
