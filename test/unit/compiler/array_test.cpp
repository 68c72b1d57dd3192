#include "compiler/array.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

namespace graft {
namespace {

using enum DType;

int bitsOf(DType dtype, double value) {
  uint16_t bits = 0;
  std::memcpy(&bits, Array::filled(dtype, {}, value).bytes().data(), sizeof bits);
  return bits;
}

double valueOf(DType dtype, int bits) {
  const Array word = Array::fromIntegers(U16, {}, {bits});
  return Array(dtype, {}, {word.bytes().begin(), word.bytes().end()}).reals()[0];
}

TEST(HalfFloats, HaveTheKnownBits) {
  EXPECT_EQ(bitsOf(F16, 1), 0x3c00);
  EXPECT_EQ(bitsOf(F16, -0.0), 0x8000);
  EXPECT_EQ(bitsOf(F16, 1.0 / 3), 0x3555);
  EXPECT_EQ(bitsOf(F16, 65519.9), 0x7bff);
  EXPECT_EQ(bitsOf(F16, 65520), 0x7c00);
  EXPECT_EQ(bitsOf(F16, 0x1p-14), 0x0400);
  EXPECT_EQ(bitsOf(F16, 0x1p-24), 0x0001);
  EXPECT_EQ(bitsOf(F16, -1e300), 0xfc00);
  EXPECT_EQ(bitsOf(F16, NAN), 0x7e00);
  EXPECT_EQ(bitsOf(BF16, 1), 0x3f80);
  EXPECT_EQ(bitsOf(BF16, 3.14159), 0x4049);
  EXPECT_EQ(bitsOf(BF16, 0x1p-133), 0x0001);
  EXPECT_EQ(bitsOf(BF16, 3.4e38), 0x7f80);
  EXPECT_EQ(bitsOf(BF16, NAN), 0x7fc0);
}

TEST(HalfFloats, RoundToTheNearestAndTiesToEven) {
  for (DType dtype : {F16, BF16})
    for (int bits = 0; std::isfinite(valueOf(dtype, bits + 1)); ++bits) {
      const double value = valueOf(dtype, bits), tie = (value + valueOf(dtype, bits + 1)) / 2;
      ASSERT_EQ(bitsOf(dtype, -value), 0x8000 | bits);
      ASSERT_EQ(bitsOf(dtype, std::nextafter(tie, 0)), bits);
      ASSERT_EQ(bitsOf(dtype, tie), bits + bits % 2);
      ASSERT_EQ(bitsOf(dtype, std::nextafter(tie, HUGE_VAL)), bits + 1);
    }
}

TEST(Array, RealsBecomeIntegersByTruncatingAndSaturating) {
  const std::vector<double> reals = {-1.9, 1.9, 300, -1e30, HUGE_VAL, NAN};
  EXPECT_EQ(Array::fromReals(I8, {6}, reals).integers(), (Ints{-1, 1, 127, -128, 127, 0}));
  EXPECT_EQ(Array::fromReals(U8, {6}, reals).integers(), (Ints{0, 1, 255, 0, 255, 0}));
  EXPECT_EQ(Array::fromReals(I64, {6}, reals).integers(),
            (Ints{-1, 1, 300, INT64_MIN, INT64_MAX, 0}));
}

// Text IR spells constants by their seed, so these may never change.
TEST(Array, RandomValuesAreThoseOfSplitMix64) {
  EXPECT_EQ(Array::random(I64, {2}, 0, 0, 0x1p53).integers(),
            (Ints{0xe220a8397b1dcdaf >> 11, 0x6e789e6aa1b965f4 >> 11}));
}

TEST(RelativeError, IsOverTheLargestMagnitudeAndSeesEveryNonFiniteElement) {
  const auto error = [](const std::vector<double>& actual, const std::vector<double>& expected) {
    return relativeError(Array::fromReals(F32, {2}, actual), Array::fromReals(F32, {2}, expected));
  };
  EXPECT_EQ(error({2, -8}, {1, -8}), 0.125);
  EXPECT_EQ(error({NAN, HUGE_VAL}, {NAN, HUGE_VAL}), 0);
  EXPECT_EQ(error({NAN, 1}, {1, 1}), HUGE_VAL);
  EXPECT_EQ(error({1, 1}, {NAN, 1}), HUGE_VAL);
  EXPECT_EQ(error({-HUGE_VAL, 1}, {HUGE_VAL, 1}), HUGE_VAL);
  EXPECT_EQ(error({1, 0}, {0, 0}), HUGE_VAL);
}

} // namespace
} // namespace graft
