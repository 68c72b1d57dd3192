#include "test/unit/codegen/random_graph.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace graft {
namespace {

using enum ScalarOp;

class Generator {
public:
  explicit Generator(uint64_t seed) : bits_(seed), large_(seed % 4 == 0) {
    using enum DType;
    if (oneIn(6))
      dtype_ = oneOf({F64, F64, I32, I32, I8, U8, I16, I64});
  }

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
  // The standard's distributions differ between libraries.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits_() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename Element>
  Element oneOf(const std::vector<Element>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename Element>
  Element oneOf(std::initializer_list<Element> choices) {
    return oneOf(std::vector(choices));
  }

  int64_t mostElements() const { return large_ ? 400'000 : 20'000; }
  int64_t channels() {
    return oneIn(2) ? between(1, 20) : oneOf({3, 8, 12, 16, 24, 32, 40, large_ ? 96 : 4});
  }
  int64_t anyAxis(const Value* x) { return between(0, x->type.rank() - 1); }

  Shape firstShape() {
    const int64_t spatialAxes = oneOf({0, 1, 1, 2, 2, 2, 2, 2, 3});
    Shape shape = {spatialAxes == 0 ? between(1, large_ ? 300 : 40) : oneOf({1, 1, 1, 2, 3}),
                   channels()};
    const int64_t longest = (large_ ? Ints{0, 400, 64, 14} : Ints{0, 40, 12, 5})[spatialAxes];
    for (int64_t axis = 0; axis < spatialAxes; ++axis)
      shape.push_back(between(large_ ? longest / 4 : 1, longest));
    return shape;
  }

  Value* input(Shape shape) {
    return graph_.add(op::Input{"x" + std::to_string(inputs_++), {dtype_, std::move(shape)}});
  }
  Value* constant(const Shape& shape, double low, double high) {
    const op::Constant::Random origin{bits_() % 1'000'000, isFloat(dtype_) ? low : -9,
                                      isFloat(dtype_) ? high : 9};
    return graph_.add(
        op::Constant{Array::random(dtype_, shape, origin.seed, origin.low, origin.high), origin});
  }
  Value* number(double value) { return graph_.add(op::Constant{Array::filled(dtype_, {}, value)}); }
  Value* apply(ScalarOp kind, Values operands) {
    return graph_.add(op::Scalar{kind}, std::move(operands));
  }
  Value* shrunk(Value* x, double divisor) {
    return isFloat(dtype_) ? apply(Div, {x, number(divisor)}) : x;
  }
  /// Factors for a sum of so many products.
  Value* weights(const Shape& shape, int64_t terms) {
    const double bound = std::sqrt(3.0 / static_cast<double>(terms));
    return oneIn(6) ? shrunk(input(shape), 1 / bound) : constant(shape, -bound, bound);
  }
  /// An earlier value of this shape if there is one, or else a new one.
  Value* partner(const Shape& shape) {
    Values fitting = earlier_;
    std::erase_if(fitting, [&](const Value* value) { return value->shape() != shape; });
    if (!fitting.empty() && !oneIn(4))
      return oneOf(fitting);
    return oneIn(2) ? input(shape) : constant(shape, -1, 1);
  }

  /// Nothing if the step that it draws does not fit `x`.
  Value* step(Value* x) {
    using G = Generator;
    if (x->type.rank() >= 3 && x->type.rank() <= 5 && x->shape()[1] <= 128 &&
        !oneIn(large_ ? 3 : 2))
      return (this->*oneOf({&G::dense, &G::pointwise, &G::pointwise, &G::depthwise, &G::depthwise,
                            &G::pool, &G::gate, &G::inputGradient, &G::weightGradient}))(x);
    return (this->*oneOf({&G::unary, &G::unary, &G::binary, &G::binary, &G::normalise, &G::convert,
                          &G::reduce, &G::softmax, &G::matMul, &G::attention, &G::reshape,
                          &G::transpose, &G::slice, &G::broadcast, &G::concat, &G::concat}))(x);
  }

  Value* unary(Value* x) {
    const auto positive = [&] { return apply(Add, {apply(Abs, {x}), number(0.5)}); };
    switch (between(0, isFloat(dtype_) ? 8 : 3)) {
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
      return apply(oneOf({Tanh, Erf, Sigmoid}), {x});
    case 5:
      return apply(Mul, {x, apply(Sigmoid, {x})});
    case 6:
      return apply(oneOf({Sqrt, Log}), {positive()});
    case 7:
      return apply(Exp, {apply(Neg, {positive()})});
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

  /// Merges two axes, splits one, or both.
  Value* reshape(Value* x) {
    Shape shape = x->shape();
    if (shape.size() > 1 && !oneIn(3)) {
      const int64_t axis = between(1, std::ssize(shape) - 1);
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    }
    if (shape.size() < 5 && (shape == x->shape() || oneIn(2))) {
      const int64_t axis = between(0, std::ssize(shape) - 1);
      const int64_t part = std::gcd(shape[axis], oneOf<int64_t>({2, 3, 4, 35, 48}));
      shape[axis] /= part;
      shape.insert(shape.begin() + axis + between(0, 1), part);
    }
    return graph_.add(op::Reshape{shape}, {x});
  }
  Value* transpose(Value* x) {
    Ints order = firstAxes(x->shape().size());
    for (int64_t axis = 1; axis < x->type.rank(); ++axis)
      std::swap(order[axis], order[between(0, axis)]);
    return graph_.add(op::Transpose{order}, {x});
  }
  Value* slice(Value* x) {
    const int64_t axis = anyAxis(x), size = x->shape()[axis], step = oneOf({1, 1, 1, 2, 3, -1, -2});
    const int64_t skipped = between(0, size / 2), most = ceilDiv(size - skipped, std::abs(step));
    return graph_.add(op::Slice{axis, step > 0 ? skipped : size - 1 - skipped,
                                between(ceilDiv(most, 2), most), step},
                      {x});
  }
  Value* broadcast(Value* x) {
    Shape shape = x->shape();
    for (int64_t& size : shape)
      size = size == 1 ? between(1, 5) : size;
    return graph_.add(op::Broadcast{shape}, {x});
  }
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

  std::mt19937_64 bits_;
  bool large_;
  DType dtype_ = DType::F32;
  Graph graph_;
  Values earlier_;
  int64_t inputs_ = 0;
};

} // namespace

Module randomModule(uint64_t seed) {
  Module module;
  module.entries.push_back({"run", Generator(seed).run()});
  return module;
}

} // namespace graft
