#include "test/unit/codegen/random_graph.h"

#include "test/unit/codegen/random_moves.h"

#include <cmath>

namespace graft {
namespace {

using enum ScalarOp;

class Generator : MoveDrawing {
public:
  explicit Generator(uint64_t seed) : MoveDrawing(seed) {}

  Graph run() {
    Values values = {input(firstShape())};
    for (int64_t steps = between(2, 10); steps > 0; --steps) {
      Value* x = oneIn(5) ? oneOf(values) : values.back();
      earlier_ = values;
      if (Value* y = step(x); y != nullptr && y->type.elements() <= mostElements())
        values.push_back(y);
    }
    int64_t outputs = 0;
    for (Value* value : values)
      if (value == values.back() || value->users.empty() || oneIn(10))
        graph_.addNode(op::Output{"y" + std::to_string(outputs++)}, {value});
    // A reduction of a whole large tensor is taken in strips, as its producer makes them.
    if (Value* x = oneOf(values); large_ && x->producer->computes()) {
      Ints axes = firstAxes(x->shape().size());
      if (axes.size() > 1 && oneIn(2))
        axes.erase(axes.begin() + 1);
      graph_.addNode(op::Output{"summary"}, {reduceOver(x, combiner(), axes)});
    }
    graph_.removeDeadNodes();
    return std::move(graph_);
  }

private:
  Shape firstShape() {
    const int64_t spatialAxes = oneOf({0, 1, 1, 2, 2, 2, 2, 2, 3});
    Shape shape = {spatialAxes == 0 ? between(1, large_ ? 300 : 40) : oneOf({1, 1, 1, 2, 3}),
                   channels()};
    const int64_t longest = (large_ ? Ints{0, 400, 64, 14} : Ints{0, 40, 12, 5})[spatialAxes];
    for (int64_t axis = 0; axis < spatialAxes; ++axis)
      shape.push_back(between(large_ ? longest / 4 : 1, longest));
    return shape;
  }

  /// Nothing if the step that it draws does not fit `x`.
  Value* step(Value* x) {
    using G = Generator;
    if (x->type.rank() >= 3 && x->type.rank() <= 5 && x->shape()[1] <= 128 &&
        !oneIn(large_ ? 3 : 2))
      return (this->*oneOf({&G::dense, &G::pointwise, &G::pointwise, &G::depthwise, &G::depthwise,
                            &G::pool, &G::gate, &G::inputGradient, &G::weightGradient}))(x);
    return (
        this->*oneOf<Value* (G::*)(Value*)>(
                   {&G::unary, &G::unary, &G::binary, &G::binary, &G::normalise, &G::convert,
                    &G::reduce, &G::softmax, &G::matMul, &G::attention, &G::reshape, &G::transpose,
                    &G::slice, &G::broadcast, &G::concat, &G::concat, &G::gather, &G::scatter}))(x);
  }

  Value* unary(Value* x) {
    const auto positive = [&] { return apply(Add, {apply(Abs, {x}), number(0.5)}); };
    switch (between(0, isFloat(dtype_) ? 10 : 4)) {
    case 0:
      return apply(oneOf({Neg, Abs, Copy}), {x});
    case 1:
      return apply(Max, {x, number(0)});
    case 2:
      return apply(Min, {apply(Max, {x, number(-1)}), number(6)});
    case 3:
      return apply(
          Select, {apply(oneOf({Less, LessEqual}), {x, number(0)}), apply(Mul, {x, number(2)}), x});
    case 4:
      return isFloat(dtype_)
                 ? apply(oneOf({Tanh, Erf, Sigmoid}), {x})
                 : apply(oneOf({And, Or, Xor, ShiftLeft, ShiftRight}), {x, partner(x->shape())});
    case 5:
      return apply(Mul, {x, apply(Sigmoid, {x})});
    case 6:
      return apply(oneOf({Sqrt, Log, Log1p}), {positive()});
    case 7:
      return apply(oneOf({Exp, Expm1}), {apply(Neg, {positive()})});
    case 8:
    case 9:
      return apply(oneOf({Sin, Cos, Atan}), {x});
    default:
      return apply(Pow, {positive(), number(oneOf({2.0, -0.5}))});
    }
  }

  Value* binary(Value* x) {
    Shape shape = x->shape();
    if (oneIn(2)) {
      for (int64_t& size : shape)
        size = oneIn(2) ? 1 : size;
      shape.erase(shape.begin(), shape.begin() + between(0, 1));
    }
    Value* y = partner(shape);
    if (oneIn(6))
      return apply(Div, {x, apply(Add, {apply(Abs, {y}), number(1)})});
    return apply(oneOf({Add, Add, Sub, Mul, Max, Min}), oneIn(2) ? Values{x, y} : Values{y, x});
  }

  Value* normalise(Value* x) {
    if (!isFloat(dtype_) || x->type.rank() < 2)
      return nullptr;
    const Shape each = {x->shape()[1]};
    return graph_.add(op::BatchNorm{}, {x, constant(each, -1, 1), constant(each, -1, 1),
                                        constant(each, -1, 1), constant(each, 0.5, 2)});
  }

  Value* convert(Value* x) {
    const DType through = isFloat(dtype_) ? oneOf({DType::F32, DType::F64})
                                          : oneOf({DType::I16, DType::U8, DType::Bool});
    Value* converted = graph_.add(op::Cast{through}, {x});
    return graph_.add(op::Cast{dtype_}, {apply(Abs, {converted})});
  }

  op::Combiner combiner() {
    return oneOf({op::Combiner::Sum, op::Combiner::Sum, op::Combiner::Max, op::Combiner::Min});
  }
  Value* reduceOver(Value* x, op::Combiner how, Ints axes) {
    Value* y = graph_.add(op::Reduce{how, std::move(axes)}, {x});
    const int64_t terms = x->type.elements() / y->type.elements();
    return how == op::Combiner::Sum ? shrunk(y, static_cast<double>(terms)) : y;
  }
  Value* reduce(Value* x) {
    Ints axes = firstAxes(x->shape().size());
    std::erase_if(axes, [&](int64_t) { return oneIn(2); });
    Value* y = reduceOver(x, combiner(), axes);
    return oneIn(2) ? y : apply(Add, {x, y});
  }
  Value* softmax(Value* x) {
    return isFloat(dtype_) ? graph_.add(op::Softmax{anyAxis(x)}, {x}) : nullptr;
  }

  Value* matMul(Value* x) {
    if (x->type.rank() < 2)
      return nullptr;
    Shape shape = x->shape();
    const bool onLeft = oneIn(4);
    const int64_t terms = shape.end()[onLeft ? -2 : -1], size = channels();
    if (x->type.elements() / terms * size > mostElements())
      return nullptr;
    shape.end()[-2] = onLeft ? size : terms;
    shape.back() = onLeft ? terms : size;
    shape.erase(shape.begin(), shape.begin() + between(0, x->type.rank() - 2));
    Value* w = weights(shape, terms);
    return graph_.add(op::MatMul{}, onLeft ? Values{w, x} : Values{x, w});
  }

  Value* attention(Value* x) {
    if (!isFloat(dtype_) || x->type.rank() < 2)
      return nullptr;
    const bool overTokens = oneIn(2);
    const int64_t terms = x->shape().end()[overTokens ? -1 : -2];
    if (x->type.elements() / terms * x->shape().end()[overTokens ? -2 : -1] > mostElements())
      return nullptr;
    Ints order = firstAxes(x->shape().size());
    std::swap(order.back(), order.end()[-2]);
    Value* keys = graph_.add(op::Transpose{order}, {partner(x->shape())});
    Value* scores = graph_.add(op::MatMul{}, overTokens ? Values{x, keys} : Values{keys, x});
    Value* shares =
        graph_.add(op::Softmax{x->type.rank() - 1}, {shrunk(scores, static_cast<double>(terms))});
    Value* values = partner(x->shape());
    return graph_.add(op::MatMul{}, overTokens ? Values{shares, values} : Values{values, shares});
  }

  /// Gives the kernel's sizes. With `meetsEveryWindow`, no window lies wholly in the padding.
  Shape drawWindow(const Shape& shape, op::Window& window, bool meetsEveryWindow = false) {
    const size_t axes = shape.size() - 2;
    const bool usual = oneIn(2) || meetsEveryWindow;
    Shape kernel;
    window.pads.resize(2 * axes);
    for (size_t axis = 0; axis < axes; ++axis) {
      kernel.push_back(usual ? oneOf({3, 3, axes == 3 ? 1 : 5}) : between(1, axes == 1 ? 19 : 4));
      window.strides.push_back(oneOf({1, 1, 1, 2, usual ? 1 : 3}));
      window.dilations.push_back(usual ? 1 : oneOf({1, 1, 2, 3}));
      const int64_t reach = (kernel.back() - 1) * window.dilations.back() + 1;
      window.pads[axis] = usual ? reach / 2 : between(0, reach);
      window.pads[axes + axis] = std::max(usual ? reach / 2 : between(0, reach),
                                          reach - shape[axis + 2] - window.pads[axis]);
    }
    return kernel;
  }

  /// Gives the weights' shape.
  Shape drawConv(const Shape& shape, op::Conv& conv) {
    Shape kernel = drawWindow(shape, conv.window);
    if (const int64_t groups = between(2, 8); shape[1] % groups == 0)
      conv.groups = groups;
    kernel.insert(kernel.begin(), {roundUp(std::min<int64_t>(channels(), 40), conv.groups),
                                   shape[1] / conv.groups});
    return kernel;
  }

  Value* layer(Value* x, const op::Conv& conv, const Shape& shape) {
    Value* y = graph_.add(conv, {x, weights(shape, elementCount(shape) / shape[0])});
    Shape perChannel(shape.size() - 1, 1);
    perChannel[0] = shape[0];
    if (oneIn(2))
      y = apply(Add, {y, constant(perChannel, -1, 1)});
    return oneIn(3) ? unary(y) : y;
  }
  Value* dense(Value* x) {
    op::Conv conv;
    const Shape shape = drawConv(x->shape(), conv);
    return layer(x, conv, shape);
  }
  Value* project(Value* x, int64_t width) {
    Shape shape(x->shape().size(), 1);
    shape[0] = width;
    shape[1] = x->shape()[1];
    return layer(x, {}, shape);
  }
  Value* pointwise(Value* x) { return project(x, channels()); }
  Value* depthwise(Value* x) {
    op::Conv conv{.groups = x->shape()[1]};
    Shape shape = drawWindow(x->shape(), conv.window);
    shape.insert(shape.begin(), {conv.groups * oneOf({1, 1, 1, 1, 2}), 1});
    return layer(x, conv, shape);
  }
  Value* pool(Value* x) {
    op::WindowReduce pool{combiner()};
    const bool sums = pool.combiner == op::Combiner::Sum;
    pool.kernel = drawWindow(x->shape(), pool.window, !sums);
    Value* y = graph_.add(pool, {x});
    return sums ? shrunk(y, static_cast<double>(elementCount(pool.kernel))) : y;
  }
  Value* gate(Value* x) {
    Ints axes = firstAxes(x->shape().size());
    axes.erase(axes.begin(), axes.begin() + between(2, x->type.rank() - 1));
    Value* logits = oneIn(4) ? project(x, 1)
                             : project(pointwise(reduceOver(x, combiner(), axes)), x->shape()[1]);
    return apply(Mul, {x, apply(isFloat(dtype_) ? Sigmoid : Abs, {logits})});
  }

  /// The gradient of a convolution of `x`, which is drawn too.
  template <typename Gradient>
  Value* gradient(Value* x) {
    op::Conv conv;
    const Shape shape = drawConv(x->shape(), conv);
    Value* w = weights(shape, elementCount(shape) / shape[1]);
    Value* y = graph_.add(conv, {x, w});
    Value* dy = oneIn(2) ? y : partner(y->shape());
    if (std::is_same_v<Gradient, op::ConvInputGradient>)
      return graph_.add(Gradient{conv, x->shape()}, {dy, w});
    const int64_t terms = y->type.elements() / shape[0];
    return shrunk(graph_.add(Gradient{conv, shape}, {x, dy}), static_cast<double>(terms));
  }
  Value* inputGradient(Value* x) { return gradient<op::ConvInputGradient>(x); }
  Value* weightGradient(Value* x) { return gradient<op::ConvWeightGradient>(x); }

  Value* concat(Value* x) {
    const int64_t axis = x->type.rank() > 1 && oneIn(2) ? 1 : anyAxis(x);
    Values pieces = {x};
    for (int64_t more = between(1, 3); more > 0; --more) {
      Shape shape = x->shape();
      if (oneIn(2))
        shape[axis] = between(1, shape[axis]);
      Value* piece = oneIn(5) ? graph_.add(op::Broadcast{shape}, {number(0)}) : partner(shape);
      if (oneIn(3))
        piece = axis == 1 && shape.size() > 2 ? pointwise(piece) : unary(piece);
      pieces.insert(oneIn(2) ? pieces.begin() : pieces.end(), piece);
    }
    return graph_.add(op::Concat{axis}, pieces);
  }
};

} // namespace

Module randomModule(uint64_t seed) {
  Module module;
  module.entries.push_back({"run", Generator(seed).run()});
  return module;
}

} // namespace graft
