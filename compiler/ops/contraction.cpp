#include "compiler/ops/rules.h"

namespace graft::op {
namespace {

Shape leadingAxes(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

Shape withMatrix(Shape leading, int64_t rows, int64_t columns) {
  leading.insert(leading.end(), {rows, columns});
  return leading;
}

void expectNumbers(const Types& operands) {
  expectOperands(operands, 2);
  expectSameDType(operands[0], operands[1]);
  if (operands[0].dtype == DType::Bool)
    fail("cannot multiply booleans");
}

DType typeOfSums(const Types& operands, bool wide) {
  if (!wide) {
    expectNumbers(operands);
    return operands[0].dtype;
  }
  expectOperands(operands, 2);
  if (!isByte(operands[0].dtype) || operands[1].dtype != DType::I8)
    fail("a wide product is of u8 or i8 by i8, not {} by {}", toString(operands[0]),
         toString(operands[1]));
  return DType::I32;
}

/// Calls `visit(x, w, y)` with the offsets of the three elements in each product of a convolution.
/// Its gradients are the same products, summed into another of the three.
template <typename Visit>
void forEachProduct(const Conv& conv, const Shape& x, const Shape& w, Visit visit) {
  const auto taps = tapsOf(conv.window, spatialSizes(x), spatialSizes(w));
  const int64_t xPlane = elementCount(spatialSizes(x));
  const int64_t yPlane = elementCount(conv.window.resultSizes(spatialSizes(x), spatialSizes(w)));
  forEachIndex({x[0], w[0], w[1]}, [&](const Ints& index) {
    const int64_t sample = index[0], out = index[1], in = index[2];
    const int64_t group = out / (w[0] / conv.groups);
    const int64_t xStart = (sample * x[1] + group * w[1] + in) * xPlane;
    const int64_t yStart = (sample * w[0] + out) * yPlane;
    int64_t weight = (out * w[1] + in) * std::ssize(taps);
    for (const std::vector<Tap>& position : taps) {
      for (Tap tap : position)
        visit(xStart + tap.operand, weight, yStart + tap.result);
      ++weight;
    }
  });
}

void expectGradientOf(const Conv& conv, const Type& x, const Type& w, const Type& gradient) {
  const Type result = conv.infer({x, w})[0];
  if (!gradient.matches(result))
    fail("the gradient is {}, but the convolution gives {}", toString(gradient), toString(result));
}

} // namespace

Types MatMul::infer(const Types& operands) const {
  const DType dtype = typeOfSums(operands, wide);
  const Shape &a = operands[0].shape, &b = operands[1].shape;
  if (a.size() < 2 || b.size() < 2 || a.back() != b.end()[-2])
    fail("cannot multiply matrices {} and {}", toString(a), toString(b));
  return {
      {dtype, withMatrix(broadcastShapes(leadingAxes(a), leadingAxes(b)), a.end()[-2], b.back())}};
}

Array MatMul::evaluate(const Arrays& operands, const Type& result) const {
  const Shape leading = leadingAxes(result.shape);
  const int64_t rows = result.shape.end()[-2], columns = result.shape.back();
  const int64_t depth = operands[0].shape().back();
  const auto multiply = [&]<typename Numbers>(const Numbers& a, const Numbers& b) {
    Numbers c(result.elements());
    for (int64_t row = 0; row < elementCount(leading) * rows; ++row)
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t first = (row / rows * depth + k) * columns;
        for (int64_t column = 0; column < columns; ++column)
          c[row * columns + column] += a[row * depth + k] * b[first + column];
      }
    return c;
  };
  return computeWide(result, multiply, operands[0].broadcastTo(withMatrix(leading, rows, depth)),
                     operands[1].broadcastTo(withMatrix(leading, depth, columns)));
}

Types Conv::infer(const Types& operands) const {
  const DType dtype = typeOfSums(operands, wide);
  expectLevel(fill, operands[0].dtype);
  if (fill != 0 && (!wide || operands[0].elements() == 0))
    fail("only a wide convolution, of something, has a fill");
  expectSpatial(operands[0]);
  const Shape &x = operands[0].shape, &w = operands[1].shape;
  if (w.size() != x.size() || groups < 1 || groups > maxElements || w[1] * groups != x[1] ||
      w[0] % groups != 0)
    fail("weights {} in {} group(s) do not fit an input of {}", toString(w), groups, toString(x));
  Shape shape = window.resultSizes(spatialSizes(x), spatialSizes(w));
  shape.insert(shape.begin(), {x[0], w[0]});
  return {{dtype, shape}};
}

Array Conv::evaluate(const Arrays& operands, const Type& result) const {
  const auto convolve = [&]<typename Numbers>(const Numbers& x, const Numbers& w) {
    const auto padding = static_cast<Numbers::value_type>(fill);
    Numbers y(result.elements());
    forEachProduct(*this, operands[0].shape(), operands[1].shape(),
                   [&](int64_t i, int64_t k, int64_t o) { y[o] += (x[i] - padding) * w[k]; });
    const int64_t channels = result.shape[1], plane = rowMajorStrides(result.shape)[1];
    for (int64_t o = 0, terms = std::ssize(w) / std::max<int64_t>(channels, 1);
         fill != 0 && o < result.elements(); ++o)
      for (const auto weight : std::span(w).subspan(o / plane % channels * terms, terms))
        y[o] += padding * weight;
    return y;
  };
  return computeWide(result, convolve, operands[0], operands[1]);
}

Types ConvInputGradient::infer(const Types& operands) const {
  expectNumbers(operands);
  const Type x{operands[0].dtype, shape};
  elementCount(shape);
  expectGradientOf(conv, x, operands[1], operands[0]);
  return {x};
}

Array ConvInputGradient::evaluate(const Arrays& operands, const Type& result) const {
  const auto spread = [&]<typename Numbers>(const Numbers& y, const Numbers& w) {
    Numbers x(result.elements());
    forEachProduct(conv, shape, operands[1].shape(),
                   [&](int64_t i, int64_t k, int64_t o) { x[i] += y[o] * w[k]; });
    return x;
  };
  return computeWide(result, spread, operands[0], operands[1]);
}

Types ConvWeightGradient::infer(const Types& operands) const {
  expectNumbers(operands);
  const Type w{operands[0].dtype, shape};
  elementCount(shape);
  expectGradientOf(conv, operands[0], w, operands[1]);
  return {w};
}

Array ConvWeightGradient::evaluate(const Arrays& operands, const Type& result) const {
  const auto correlate = [&]<typename Numbers>(const Numbers& x, const Numbers& y) {
    Numbers w(result.elements());
    forEachProduct(conv, operands[0].shape(), shape,
                   [&](int64_t i, int64_t k, int64_t o) { w[k] += x[i] * y[o]; });
    return w;
  };
  return computeWide(result, correlate, operands[0], operands[1]);
}

} // namespace graft::op
