#pragma once

#include "compiler/type.h"

#include <cstddef>
#include <memory>
#include <span>

namespace graft {

/// An immutable, dense, row-major tensor in memory. Copies share their bytes.
class Array {
public:
  Array() : Array(DType::F32, {0}, {}) {}
  /// Refuses bytes whose count contradicts the shape.
  Array(DType dtype, Shape shape, std::vector<std::byte> bytes);

  /// Rounds each value to `dtype`.
  static Array fromReals(DType dtype, Shape shape, const std::vector<double>& values);
  static Array fromIntegers(DType dtype, Shape shape, const Ints& values);
  static Array filled(DType dtype, const Shape& shape, double value);
  /// Uniform in [low, high); the same on every machine.
  static Array random(DType dtype, Shape shape, uint64_t seed, double low, double high);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Type type() const { return {dtype_, shape_}; }
  int64_t size() const { return static_cast<int64_t>(bytes_->size()) / byteWidth(dtype_); }
  std::span<const std::byte> bytes() const { return *bytes_; }

  std::vector<double> reals() const;
  Ints integers() const;
  Array reshaped(Shape shape) const;
  /// The elements at `offset + dot(index, strides)`, for each index of `shape`.
  Array strided(const Shape& shape, const Ints& strides, int64_t offset = 0) const;
  Array broadcastTo(const Shape& shape) const;

  /// Bit for bit.
  bool operator==(const Array& other) const;

private:
  DType dtype_;
  Shape shape_;
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

bool isFinite(const Array& array);
/// Whether its elements are all equal.
bool isUniform(const Array& array);

/// The largest difference over the largest magnitude in `expected`. Infinite where the two differ
/// in which elements are finite.
double relativeError(const Array& actual, const Array& expected);

} // namespace graft
