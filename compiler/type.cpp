#include "compiler/type.h"

#include "compiler/limits.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace graft {
namespace {

struct DTypeInfo {
  std::string_view name;
  int64_t bytes;
};

// In the order of DType.
constexpr auto dtypes = std::to_array<DTypeInfo>({{"f32", 4},
                                                  {"f64", 8},
                                                  {"f16", 2},
                                                  {"bf16", 2},
                                                  {"i8", 1},
                                                  {"i16", 2},
                                                  {"i32", 4},
                                                  {"i64", 8},
                                                  {"u8", 1},
                                                  {"u16", 2},
                                                  {"u32", 4},
                                                  {"u64", 8},
                                                  {"bool", 1}});

} // namespace

std::string_view toString(DType dtype) { return dtypes[static_cast<size_t>(dtype)].name; }

std::optional<DType> parseDType(std::string_view name) {
  const auto* found = std::ranges::find(dtypes, name, &DTypeInfo::name);
  if (found == dtypes.end())
    return std::nullopt;
  return static_cast<DType>(found - dtypes.begin());
}

int64_t byteWidth(DType dtype) { return dtypes[static_cast<size_t>(dtype)].bytes; }
bool isFloat(DType dtype) { return dtype <= DType::BF16; }
bool isSignedInteger(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }

int64_t elementCount(const Shape& shape) {
  if (std::ssize(shape) > maxRank)
    fail("a tensor has {} axes; the limit is {}", shape.size(), maxRank);
  int64_t count = 1;
  bool empty = false;
  for (int64_t size : shape) {
    if (size < 0)
      fail("shape {} has a negative size", toString(shape));
    if (size > maxElements / count)
      fail("shape {} is past the limit of {} elements", toString(shape), maxElements);
    count *= std::max<int64_t>(size, 1);
    empty |= size == 0;
  }
  return empty ? 0 : count;
}

int64_t computedElementCount(const Shape& shape) {
  const int64_t count = elementCount(shape);
  if (count > maxComputedElements)
    fail("a constant of shape {} is past the limit of {} elements for one that is worked out when "
         "compiling",
         toString(shape), maxComputedElements);
  return count;
}

Ints rowMajorStrides(const Shape& shape) { return Type{.shape = shape}.strides(); }

Shape broadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[result.size() - shorter.size() + axis];
    if (size == 1)
      size = shorter[axis];
    else if (shorter[axis] != 1 && shorter[axis] != size)
      fail("shapes {} and {} do not broadcast", toString(a), toString(b));
  }
  return result;
}

Ints broadcastStrides(const Shape& shape, const Ints& strides, size_t rank) {
  Ints result(rank - shape.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  return result;
}

bool isPermutation(const Ints& order, size_t rank) {
  return std::ranges::is_permutation(order, firstAxes(rank));
}

Ints firstAxes(size_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::string toString(const Ints& values) { return fmt::format("[{}]", fmt::join(values, ",")); }

Shape Type::storedShape() const {
  Shape stored = shape;
  if (!stored.empty()) {
    int64_t& innermost = stored[axisOrder().back()];
    innermost = roundUp(innermost, layout.multiple);
  }
  return stored;
}

Ints Type::strides() const {
  const Shape stored = storedShape();
  const Ints order = axisOrder();
  Ints result(shape.size());
  int64_t stride = 1;
  for (size_t position = order.size(); position-- > 0;) {
    result[order[position]] = stride;
    stride *= stored[order[position]];
  }
  return result;
}

std::string toString(const Type& type) {
  std::string text = fmt::format("{}{}", toString(type.dtype), toString(type.shape));
  if (type.layout != Layout{})
    text += fmt::format("<{}{}>", fmt::join(type.layout.order, ","),
                        type.layout.multiple == 1 ? "" : fmt::format("/{}", type.layout.multiple));
  return text;
}

} // namespace graft
