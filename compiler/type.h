#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

enum class DType : uint8_t { F32, F64, F16, BF16, I8, I16, I32, I64, U8, U16, U32, U64, Bool };

std::string_view toString(DType dtype);
std::optional<DType> parseDType(std::string_view name);
int64_t byteWidth(DType dtype);
bool isFloat(DType dtype);
bool isSignedInteger(DType dtype);
constexpr bool isByte(DType dtype) { return dtype == DType::I8 || dtype == DType::U8; }
/// The lowest and the highest that such a byte holds.
constexpr std::pair<int64_t, int64_t> levelsOf(DType dtype) {
  return dtype == DType::I8 ? std::pair(INT8_MIN, INT8_MAX) : std::pair(0, UINT8_MAX);
}

using Ints = std::vector<int64_t>;
using Shape = Ints;

/// Generated code indexes with 32 bits.
constexpr int64_t maxElements = (int64_t{1} << 31) - 1;
constexpr int64_t maxRank = 12;

/// Refuses negative sizes, and shapes past `maxElements` or `maxRank`.
int64_t elementCount(const Shape& shape);
Ints rowMajorStrides(const Shape& shape);
/// NumPy's rule. Refuses shapes that do not fit together.
Shape broadcastShapes(const Shape& a, const Shape& b);
/// The strides that address a tensor as if it were broadcast to `rank` axes.
Ints broadcastStrides(const Shape& shape, const Ints& strides, size_t rank);
bool isPermutation(const Ints& order, size_t rank);
/// 0, 1, ..., count - 1.
Ints firstAxes(size_t count);
std::string toString(const Ints& values);

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t multiple) { return ceilDiv(a, multiple) * multiple; }

/// Where a tensor's elements lie in memory. It never changes what an op computes.
struct Layout {
  Ints order;           ///< Axes from outermost to innermost; empty means row-major.
  int64_t multiple = 1; ///< The innermost axis is padded to a multiple of this.

  bool operator==(const Layout&) const = default;
};

struct Type {
  DType dtype = DType::F32;
  Shape shape;
  Layout layout;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t elements() const { return elementCount(shape); }
  /// Of the elements alone, without the layout's padding.
  int64_t bytes() const { return elements() * byteWidth(dtype); }
  Ints axisOrder() const { return layout.order.empty() ? firstAxes(shape.size()) : layout.order; }
  /// The shape with the layout's padding.
  Shape storedShape() const;
  /// In elements, for each axis.
  Ints strides() const;
  /// Equal but for layout.
  bool matches(const Type& other) const { return dtype == other.dtype && shape == other.shape; }

  bool operator==(const Type&) const = default;
};

/// As the text form spells it: `f32[1,24,7,7]<0,2,3,1/16>`.
std::string toString(const Type& type);

/// Calls `visit(index)` for every index of `shape`, in row-major order.
template <typename Visit>
void forEachIndex(const Shape& shape, Visit visit) {
  Ints index(shape.size(), 0);
  for (int64_t left = elementCount(shape); left > 0; --left) {
    visit(static_cast<const Ints&>(index));
    for (size_t axis = shape.size(); axis > 0; --axis) {
      if (++index[axis - 1] < shape[axis - 1])
        break;
      index[axis - 1] = 0;
    }
  }
}

/// Element i of the result is `values[order[i]]`.
template <typename Element>
std::vector<Element> permuted(const std::vector<Element>& values, const Ints& order) {
  std::vector<Element> result;
  result.reserve(order.size());
  for (int64_t position : order)
    result.push_back(values[position]);
  return result;
}

inline int64_t dot(const Ints& index, const Ints& strides) {
  int64_t sum = 0;
  for (size_t axis = 0; axis < index.size(); ++axis)
    sum += index[axis] * strides[axis];
  return sum;
}

} // namespace graft
