// Every other test trusts the interpreter, so here it meets values worked out without it.

#include "compiler/interpreter.h"

#include <gtest/gtest.h>

#include <cmath>

namespace graft {
namespace {

using enum DType;
using Reals = std::vector<double>;

Array resultOf(const Op& op, const Arrays& operands) {
  Graph graph;
  Values values;
  for (const Array& operand : operands)
    values.push_back(graph.add(op::Constant{operand}));
  return evaluate(*graph.addNode(op, values), operands)[0];
}

Array reals(Shape shape, const Reals& values) {
  return Array::fromReals(F64, std::move(shape), values);
}

double innerProduct(const Array& a, const Array& b) {
  const Shape row = {1, a.size()}, column = {a.size(), 1};
  return resultOf(op::MatMul{}, {a.reshaped(row), b.reshaped(column)}).reals()[0];
}

TEST(Interpreter, ConvolvesWithStridesDilationsPadsAndGroups) {
  const op::Conv conv{{.strides = {2}, .dilations = {3}, .pads = {1, 1}}, 2};
  const Array x = reals({1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}), w = reals({2, 1, 2}, {1, 10, 2, -1});
  EXPECT_EQ(resultOf(conv, {x, w}).reals(), (Reals{30, 2, -7, 12}));
}

TEST(Interpreter, GradientsAreTheAdjointsOfTheConvolution) {
  const op::Conv conv{{.strides = {2, 3}, .dilations = {2, 1}, .pads = {1, 0, 3, 2}}, 2};
  const Array x = Array::random(F64, {2, 4, 7, 8}, 1, -1, 1);
  const Array w = Array::random(F64, {6, 2, 3, 2}, 2, -1, 1), y = resultOf(conv, {x, w});
  const Array dy = Array::random(F64, y.shape(), 3, -1, 1);
  EXPECT_NEAR(innerProduct(x, resultOf(op::ConvInputGradient{conv, x.shape()}, {dy, w})),
              innerProduct(y, dy), 1e-12);
  EXPECT_NEAR(innerProduct(w, resultOf(op::ConvWeightGradient{conv, w.shape()}, {x, dy})),
              innerProduct(y, dy), 1e-12);
}

TEST(Interpreter, MultipliesMatricesWithBroadcasting) {
  EXPECT_EQ(
      resultOf(op::MatMul{}, {reals({1, 2}, {1, 10}), reals({2, 2, 1}, {1, 2, 3, 4})}).reals(),
      (Reals{21, 43}));
}

TEST(Interpreter, PaddingCountsForNothingInAPool) {
  const op::WindowReduce pool{op::Combiner::Max, {2}, {.pads = {2, 0}}};
  EXPECT_EQ(resultOf(pool, {reals({1, 1, 2}, {-3, -1})}).reals(), (Reals{-HUGE_VAL, -3, -1}));
}

TEST(Interpreter, SoftmaxTakesLargeAndMaskedLogits) {
  EXPECT_EQ(resultOf(op::Softmax{0}, {reals({2, 2}, {1000, -HUGE_VAL, 1000, 0})}).reals(),
            (Reals{0.5, 0, 0.5, 1}));
}

TEST(Interpreter, IntegersWrapAndNeverTrap) {
  const Array a = Array::fromIntegers(I8, {4}, {-7, 5, -128, 100});
  const Array b = Array::fromIntegers(I8, {4}, {2, 0, -1, 100});
  EXPECT_EQ(resultOf(op::Scalar{ScalarOp::Div}, {a, b}).integers(), (Ints{-3, 0, -128, 1}));
  EXPECT_EQ(resultOf(op::Scalar{ScalarOp::Add}, {a, b}).integers(), (Ints{-5, 5, 127, -56}));
}

TEST(Interpreter, MaxAndMinKeepANanOnEitherSide) {
  for (ScalarOp kind : {ScalarOp::Max, ScalarOp::Min})
    for (double value :
         resultOf(op::Scalar{kind}, {reals({2}, {NAN, 1}), reals({2}, {1, NAN})}).reals())
      EXPECT_TRUE(std::isnan(value));
}

} // namespace
} // namespace graft
