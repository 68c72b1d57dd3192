#include "frontend/arranging.h"
#include "frontend/onnx/call.h"

#include <bit>
#include <limits>

// Small codes, packed into words: each group of codes is one number, and the numbers' bits follow
// one another. The least significant digit always comes first.

namespace graft::onnx {
namespace {

/// How a number is written.
struct Digits {
  int64_t radix, count;
};

Tensor placeValues(const Tensor& like, const Digits& digits) {
  Ints values{1};
  while (std::ssize(values) < digits.count)
    values.push_back(values.back() * digits.radix);
  return like.scope().constant(Array::fromIntegers(DType::I64, {digits.count}, values));
}

/// Along the last axis, the numbers that the digits in `x` spell. Zeros complete the last one.
Tensor joinDigits(const Tensor& x, const Digits& digits) {
  Shape shape = x.shape();
  shape.back() = ceilDiv(x.size(-1), digits.count);
  shape.push_back(digits.count);
  const Tensor padded = pad(x, -1, 0, roundUp(x.size(-1), digits.count) - x.size(-1));
  return squeeze(sum(reshape(padded, shape) * placeValues(x, digits), {-1}), {-1});
}

/// The reverse, cut to `length` digits.
Tensor splitDigits(const Tensor& x, const Digits& digits, int64_t length) {
  const Tensor numbers = unsqueeze(x, {x.rank()});
  const auto radix = static_cast<double>(digits.radix);
  const auto all = [&] {
    if (digits.radix == 2)
      return bitwiseAnd(shiftRight(numbers, countTo(x.scope(), digits.count, DType::I64)), 1);
    const Tensor leading = numbers / placeValues(x, digits);
    return leading - leading / radix * radix;
  };
  return slice(flatten(all(), x.rank() - 1), -1, 0, length);
}

/// One group, as codes and as bits.
struct Group {
  Digits codes, bits;
};

Group groupOf(Call& call) {
  const auto bits = call.find<int64_t>("bits");
  if (bits.has_value() == (call.find<int64_t>("radix") || call.find<int64_t>("group_size")))
    fail("it must have either bits, or radix and group_size");
  if (bits && (*bits < 1 || *bits > 8))
    fail("bits is {}, but must be from 1 to 8", *bits);
  const Digits codes =
      bits ? Digits{int64_t{1} << *bits, 1}
           : Digits{call.required<int64_t>("radix"), call.required<int64_t>("group_size")};
  if (codes.radix < 2 || codes.radix > 256 || codes.count < 1)
    fail("its radix must be from 2 to 256, and its group_size positive");
  int64_t numbers = 1;
  for (int64_t digit = 0; digit < codes.count; ++digit) {
    if (numbers > std::numeric_limits<int64_t>::max() / codes.radix)
      fail("{} codes of radix {} do not fit a 64-bit integer", codes.count, codes.radix);
    numbers *= codes.radix;
  }
  return {codes, {2, std::bit_width(static_cast<uint64_t>(numbers - 1))}};
}

Digits wordOf(DType dtype) {
  if (dtype != DType::U8 && dtype != DType::U32)
    fail("its words must be UINT8 or UINT32");
  return {2, dtype == DType::U8 ? 8 : 32};
}

Results importPack(Call& call) {
  const Tensor x = call.input(0);
  if (x.dtype() != DType::U8)
    fail("its codes must be UINT8");
  const int64_t axis = call.integer("axis", -1);
  const DType dtype = call.elementType("output_type", DType::U8);
  const Group group = groupOf(call);
  const Tensor numbers = joinDigits(cast(transpose(x, axis, -1), DType::I64), group.codes);
  const Tensor bits = splitDigits(numbers, group.bits, numbers.size(-1) * group.bits.count);
  return transpose(cast(joinDigits(bits, wordOf(dtype)), dtype), axis, -1);
}

Results importUnpack(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", -1), count = call.oneInteger(1);
  if (count < 0 || count > maxElements)
    fail("its count is {}, but must be from 0 to {}", count, maxElements);
  const Group group = groupOf(call);
  const Digits word = wordOf(x.dtype());
  const int64_t length = ceilDiv(count, group.codes.count) * group.bits.count;
  if (x.size(axis) != ceilDiv(length, word.count))
    fail("{} codes take {} words, not {}", count, ceilDiv(length, word.count), x.size(axis));
  const Tensor bits = splitDigits(cast(transpose(x, axis, -1), DType::I64), word, length);
  const Tensor codes = splitDigits(joinDigits(bits, group.bits), group.codes, count);
  return transpose(cast(codes, DType::U8), axis, -1);
}

} // namespace

OpTable packingOps() { return {{"Pack", importPack}, {"Unpack", importUnpack}}; }

} // namespace graft::onnx
