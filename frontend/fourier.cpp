#include "frontend/fourier.h"

#include "compiler/limits.h"
#include "frontend/reductions.h"

#include <cmath>
#include <numbers>

namespace graft::dsl {
namespace {

/// [rows, 2, columns, 2]: what each part of a complex number adds to each part of its product with
/// the root of unity whose exponent is `row * column`.
Tensor rotations(const Tensor& like, int64_t rows, int64_t columns, int64_t length, bool inverse) {
  const Shape shape{rows, 2, columns, 2};
  std::vector<double> values;
  values.reserve(computedElementCount(shape));
  const double step = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  forEachIndex(shape, [&](const Ints& index) {
    const double angle = step * static_cast<double>(index[0] * index[2] % length);
    values.push_back(index[1] == index[3] ? std::cos(angle)
                                          : std::sin(index[1] == 0 ? angle : -angle));
  });
  return like.scope().constant(Array::fromReals(like.dtype(), shape, values));
}

/// Into how many rows a transform is divided. A short one is quicker as a single product.
int64_t rowsFor(int64_t length) {
  constexpr int64_t longestWhole = 128;
  auto rows = length <= longestWhole ? 1 : static_cast<int64_t>(std::sqrt(length));
  while (length % rows != 0)
    --rows;
  return rows;
}

} // namespace

Tensor fourierTransform(const Tensor& x, int64_t bins, bool inverse) {
  const int64_t length = x.size(-2), parts = x.size(-1), rows = rowsFor(length),
                columns = length / rows;
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  const int64_t signals = elementCount(shape);
  shape.insert(shape.end(), {bins, 2});
  if (rows == 1) {
    const Tensor matrix = slice(rotations(x, length, bins, length, inverse), 1, 0, parts);
    return reshape(
        matmul(reshape(x, {signals, length * parts}), reshape(matrix, {length * parts, bins * 2})),
        shape);
  }
  // Cooley and Tukey: down the columns, a rotation of each element, and along the rows.
  const Tensor byColumn = transpose(reshape(x, {signals, rows, columns, parts}), 1, 2);
  const Tensor inner = fourierTransform(byColumn, rows, inverse);
  const Tensor turns = rotations(x, columns, rows, length, inverse);
  const auto share = [&](int64_t part) {
    return slice(inner, -1, part, 1) * squeeze(slice(turns, 1, part, 1), {1});
  };
  const Tensor outer =
      fourierTransform(transpose(share(0) + share(1), 1, 2), ceilDiv(bins, rows), inverse);
  const Tensor inOrder = reshape(transpose(outer, 1, 2), {signals, roundUp(bins, rows), 2});
  return reshape(slice(inOrder, 1, 0, bins), shape);
}

} // namespace graft::dsl
