#include "compiler/array.h"

#include "runtime/error.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace graft {
namespace {

/// A 16-bit IEEE-style float with `Fraction` bits after the point.
template <int Fraction>
struct ShortFloat {
  static constexpr int topExponent = (1 << (15 - Fraction)) - 1;
  static constexpr int bias = topExponent / 2;
  static constexpr int infinity = topExponent << Fraction;
  uint16_t bits = 0;

  ShortFloat() = default;
  explicit ShortFloat(double value) {
    double magnitude = std::isnan(value) ? infinity | (1 << (Fraction - 1)) : infinity;
    if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), 1 - bias);
      // Rounding may carry into the exponent, which the sum takes in its stride.
      const double significand = std::nearbyint(std::ldexp(std::abs(value), Fraction - exponent));
      magnitude = std::min(magnitude, std::ldexp(exponent + bias - 1, Fraction) + significand);
    }
    bits = static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) | static_cast<int>(magnitude));
  }

  explicit operator double() const {
    const int exponent = (bits & 0x7fff) >> Fraction;
    const int fraction = bits & ((1 << Fraction) - 1);
    double magnitude = std::ldexp(fraction + (exponent > 0 ? 1 << Fraction : 0),
                                  std::max(exponent, 1) - bias - Fraction);
    if (exponent == topExponent)
      magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

/// Any byte but zero is true, as in NumPy.
struct Boolean {
  uint8_t byte = 0;
  Boolean() = default;
  explicit Boolean(double value) : byte(value != 0 ? 1 : 0) {}
  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

template <typename Visit>
void withElementType(DType dtype, Visit visit) {
  switch (dtype) {
    // clang-format off
  case DType::F32: return visit(float{});
  case DType::F64: return visit(double{});
  case DType::F16: return visit(ShortFloat<10>{});
  case DType::BF16: return visit(ShortFloat<7>{});
  case DType::I8: return visit(int8_t{});
  case DType::I16: return visit(int16_t{});
  case DType::I32: return visit(int32_t{});
  case DType::I64: return visit(int64_t{});
  case DType::U8: return visit(uint8_t{});
  case DType::U16: return visit(uint16_t{});
  case DType::U32: return visit(uint32_t{});
  case DType::U64: return visit(uint64_t{});
  case DType::Bool: return visit(Boolean{});
    // clang-format on
  }
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> == std::is_integral_v<From> && std::is_arithmetic_v<To> &&
                std::is_arithmetic_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    const auto real = static_cast<double>(value);
    if (real >= static_cast<double>(Limits::max()))
      return Limits::max();
    return std::isnan(real) ? To{0} : static_cast<To>(std::max<double>(real, Limits::min()));
  } else {
    return static_cast<To>(static_cast<double>(value));
  }
}

template <typename Number>
Array encode(DType dtype, Shape shape, const std::vector<Number>& values) {
  std::vector<std::byte> bytes(values.size() * byteWidth(dtype));
  withElementType(dtype, [&]<typename Element>(Element) {
    for (size_t i = 0; i < values.size(); ++i) {
      const auto element = convert<Element>(values[i]);
      std::memcpy(&bytes[i * sizeof element], &element, sizeof element);
    }
  });
  return {dtype, std::move(shape), std::move(bytes)};
}

template <typename Number>
std::vector<Number> decode(const Array& array) {
  std::vector<Number> values(array.size());
  const std::byte* bytes = array.bytes().data();
  withElementType(array.dtype(), [&]<typename Element>(Element element) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, bytes + i * sizeof element, sizeof element);
      values[i] = convert<Number>(element);
    }
  });
  return values;
}

/// SplitMix64, since the standard's distributions differ between libraries.
double nextUniform(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

} // namespace

Array::Array(DType dtype, Shape shape, std::vector<std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)) {
  if (std::ssize(bytes) != type().bytes())
    fail("{} needs {} bytes, but has {}", toString(type()), type().bytes(), bytes.size());
  bytes_ = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

Array Array::fromReals(DType dtype, Shape shape, const std::vector<double>& values) {
  return encode(dtype, std::move(shape), values);
}

Array Array::fromIntegers(DType dtype, Shape shape, const Ints& values) {
  return encode(dtype, std::move(shape), values);
}

Array Array::filled(DType dtype, const Shape& shape, double value) {
  return fromReals(dtype, {}, {value}).broadcastTo(shape);
}

Array Array::random(DType dtype, Shape shape, uint64_t seed, double low, double high) {
  std::vector<double> values(elementCount(shape));
  for (double& value : values) {
    value = std::fma(nextUniform(seed), high - low, low);
    if (!isFloat(dtype))
      value = std::floor(value);
  }
  return fromReals(dtype, std::move(shape), values);
}

std::vector<double> Array::reals() const { return decode<double>(*this); }
Ints Array::integers() const { return decode<int64_t>(*this); }

Array Array::reshaped(Shape shape) const {
  if (elementCount(shape) != size())
    fail("cannot reshape {} to {}", toString(shape_), toString(shape));
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array Array::strided(const Shape& shape, const Ints& strides, int64_t offset) const {
  std::vector<std::byte> bytes(elementCount(shape) * byteWidth(dtype_));
  Shape rows = shape;
  while (!rows.empty() && rows.back() == 1)
    rows.pop_back();
  const int64_t length = rows.empty() ? 1 : rows.back();
  const int64_t step = rows.empty() ? 0 : strides[rows.size() - 1];
  if (!rows.empty())
    rows.pop_back();
  withElementType(dtype_, [&]<typename Element>(Element) {
    constexpr int64_t width = sizeof(Element);
    const std::byte* from = bytes_->data();
    // A transpose takes a few columns at a time, whose lines then stay in the cache.
    const int64_t band = std::abs(step) > 1 ? 128 : length;
    for (int64_t start = 0; start < length; start += band) {
      std::byte* row = bytes.data();
      forEachIndex(rows, [&](const Ints& index) {
        const int64_t first = offset + dot(index, strides);
        for (int64_t i = start; i < std::min(start + band, length); ++i)
          std::memcpy(row + i * width, from + (first + i * step) * width, width);
        row += length * width;
      });
    }
  });
  return {dtype_, shape, std::move(bytes)};
}

Array Array::broadcastTo(const Shape& shape) const {
  if (shape == shape_)
    return *this;
  return strided(shape, broadcastStrides(shape_, rowMajorStrides(shape_), shape.size()));
}

bool Array::operator==(const Array& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ &&
         (bytes_ == other.bytes_ || *bytes_ == *other.bytes_);
}

bool isUniform(const Array& array) {
  const std::vector<double> values = array.reals();
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

bool isFinite(const Array& array) {
  bool finite = true;
  withElementType(array.dtype(), [&]<typename Element>(Element element) {
    const std::span<const std::byte> bytes = array.bytes();
    for (size_t offset = 0; offset < bytes.size(); offset += sizeof element) {
      std::memcpy(&element, &bytes[offset], sizeof element);
      finite &= std::isfinite(convert<double>(element));
    }
  });
  return finite;
}

double relativeError(const Array& actual, const Array& expected) {
  if (actual.type() != expected.type())
    return HUGE_VAL;
  const std::vector<double> got = actual.reals(), wanted = expected.reals();
  double difference = 0, magnitude = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
      difference = std::max(difference, std::abs(got[i] - wanted[i]));
      magnitude = std::max(magnitude, std::abs(wanted[i]));
    } else if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
      return HUGE_VAL;
    }
  }
  return difference == 0 ? 0 : difference / magnitude;
}

} // namespace graft
