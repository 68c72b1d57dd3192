#include "passes/autodiff/rules.h"

#include "passes/autodiff/indexing.h"
#include "runtime/error.h"

#include <algorithm>
#include <numbers>

namespace graft {
namespace {

Term transposed(Term matrices) {
  Ints order = firstAxes(matrices.rank());
  std::swap(order.end()[-1], order.end()[-2]);
  return matrices.then(op::Transpose{order});
}

/// [N, ..., C] as [N, C, ...].
Term channelsFirst(Term x) {
  Ints order = firstAxes(x.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return x.then(op::Transpose{order});
}

/// One rule for each op: y = op(operands) has the gradient dy, and operand `index` is x.
class Rules {
public:
  Rules(const Node& node, size_t index, Term dy, Rewriter& rewriter)
      : node(node), index(index), rewriter(rewriter), x(operand(index)), y(rewriter, node.result()),
        dy(dy) {}

  Term operator()(const auto& /*op*/) const { refuse(); }

  Term operator()(const op::Scalar& scalar) const {
    return elementwise(scalar.kind).sumTo(x.shape());
  }
  Term operator()(const op::Cast& /*op*/) const {
    if (!isFloat(x.dtype()))
      refuse();
    return dy.then(op::Cast{x.dtype()});
  }
  Term operator()(const op::Dropout& /*op*/) const { return dy; }

  Term operator()(const op::Reshape& /*op*/) const { return dy.reshape(x.shape()); }
  Term operator()(const op::Broadcast& /*op*/) const { return dy.sumTo(x.shape()); }
  Term operator()(const op::Transpose& transpose) const {
    Ints inverse(x.rank());
    for (int64_t axis = 0; axis < x.rank(); ++axis)
      inverse[transpose.order[axis]] = axis;
    return dy.then(op::Transpose{inverse});
  }
  Term operator()(const op::Concat& concat) const {
    int64_t start = 0;
    for (const Value* earlier : std::span(node.operands).first(index))
      start += earlier->shape()[concat.axis];
    return dy.then(op::Slice{concat.axis, start, x.shape()[concat.axis]});
  }

  Term operator()(const op::Gather& gather) const {
    return gatherGradient(gather, x.shape(), operand(1), dy);
  }
  Term operator()(const op::Scatter& scatter) const {
    if (scatter.combiner == op::Combiner::Product)
      refuse();
    return scatterGradient(node, index, dy, rewriter);
  }

  /// Equal extremes share the gradient.
  Term operator()(const op::Reduce& reduce) const {
    if (reduce.combiner == op::Combiner::Sum)
      return dy.broadcast(x.shape());
    if (reduce.combiner == op::Combiner::Product) {
      // The product of the others, with no division by zero.
      const Term zeros = where(equal(x, x.number(0)), x.number(1)), factors = x + zeros;
      return where(equal(zeros, zeros.sum(reduce.axes)), dy * factors.then(reduce) / factors);
    }
    const Term chosen = where(equal(x, y), x.number(1));
    return chosen * (dy / chosen.sum(reduce.axes));
  }
  Term operator()(const op::Softmax& softmax) const {
    return y * (dy - (dy * y).sum({softmax.axis}));
  }
  Term operator()(const op::WindowReduce& pool) const {
    if (pool.combiner != op::Combiner::Sum) {
      // Of equal extremes, the first takes it all.
      Value* taps = rewriter.constant(
          Array::fromIntegers(x.dtype(), pool.kernel, firstAxes(elementCount(pool.kernel))));
      return x.then(op::WindowFind{pool.window}, {y, taps})
          .then(op::StopGradient{})
          .then(op::WindowScatter{pool.window, x.shape()}, {taps, dy});
    }
    Shape ones = pool.kernel;
    ones.insert(ones.begin(), {x.shape()[1], 1});
    return dy.then(op::ConvInputGradient{{pool.window, ones[0]}, x.shape()}, {x.filled(ones, 1)});
  }

  Term operator()(const op::BatchNorm& norm) const {
    const Term input = operand(0), scale = operand(1);
    const Term inverse = 1 / (operand(4) + norm.epsilon).then(ScalarOp::Sqrt);
    if (index == 0)
      return dy * (scale * inverse).along(1, y.rank());
    const auto total = [&](Term terms) {
      return terms.sumTo(x.along(1, y.rank()).shape()).reshape(x.shape());
    };
    if (index == 2)
      return total(dy);
    if (index == 3)
      return -(total(dy) * (scale * inverse));
    const Term dScale = total(dy * (input - operand(3).along(1, y.rank()))) * inverse;
    return index == 1 ? dScale : dScale * (scale * inverse) * inverse * -0.5;
  }
  Term operator()(const op::Moments& /*op*/) const {
    const Term input = operand(0), weights = operand(1);
    const auto row = [&](Term both, int64_t which) {
      return both.then(op::Slice{0, which, 1}).along(1, input.rank());
    };
    const Term count = weights.sum({0}) * static_cast<double>(rowMajorStrides(input.shape())[1]);
    const Term centred = input - row(y, 0);
    if (index == 1) {
      const Term terms = centred * row(dy, 0) + (centred * centred - row(y, 1)) * row(dy, 1);
      return terms.sumTo(x.along(0, input.rank()).shape()).reshape(x.shape()) / count;
    }
    const Term share = (weights / count).along(0, x.rank());
    return centred * (row(dy, 1) * 2 * share) + row(dy, 0) * share;
  }

  Term operator()(const op::MatMul& product) const {
    if (index == 0)
      return dy.then(product, {transposed(operand(1))}).sumTo(x.shape());
    // A linear layer keeps its weights transposed, and their gradient is best made that way round.
    if (y.rank() == 2 && node.operands[1]->producer->is<op::Transpose>())
      return transposed(transposed(dy).then(product, {operand(0)}));
    if (x.rank() > 2 || y.rank() == 2)
      return transposed(operand(0)).then(product, {dy}).sumTo(x.shape());
    // Weights that every row shares are a pointwise convolution's, and are summed as those are.
    Shape filters(y.rank(), 1);
    std::reverse_copy(x.shape().begin(), x.shape().end(), filters.begin());
    const Term dw =
        channelsFirst(operand(0)).then(op::ConvWeightGradient{{}, filters}, {channelsFirst(dy)});
    return transposed(dw.reshape({filters[0], filters[1]}));
  }

  // A convolution and its two gradients are each other's gradients.
  Term operator()(const op::Conv& conv) const {
    return index == 0 ? toInput(conv, dy, operand(1)) : toWeights(conv, operand(0), dy);
  }
  Term operator()(const op::ConvInputGradient& op) const {
    return index == 0 ? dy.then(op.conv, {operand(1)}) : toWeights(op.conv, dy, operand(0));
  }
  Term operator()(const op::ConvWeightGradient& op) const {
    return index == 0 ? toInput(op.conv, operand(1), dy) : operand(0).then(op.conv, {dy});
  }

private:
  Term operand(size_t which) const { return {rewriter, node.operands[which]}; }

  [[noreturn]] void refuse() const {
    fail("{} has no gradient; freeze the layers before it, or put a stop_gradient there",
         node.describe());
  }

  Term toInput(const op::Conv& conv, Term outputs, Term weights) const {
    return outputs.then(op::ConvInputGradient{conv, x.shape()}, {weights});
  }
  Term toWeights(const op::Conv& conv, Term inputs, Term outputs) const {
    return inputs.then(op::ConvWeightGradient{conv, x.shape()}, {outputs});
  }

  /// On a tie, two variables share the gradient, and a constant takes it all: ReLU has none at 0.
  Term ifGreater(Term a, Term b) const {
    if (throughViews(operand(1 - index))->constant() != nullptr)
      return where(b < a, dy);
    return select(equal(a, b), dy * 0.5, where(b < a, dy));
  }

  Term elementwise(ScalarOp kind) const {
    using enum ScalarOp;
    const auto other = [&] { return operand(1 - index); };
    switch (kind) {
    case Copy:
    case Add:
      return dy;
    case Sub:
      return index == 0 ? dy : -dy;
    case Neg:
      return -dy;
    case Mul:
      return dy * other();
    case Div:
      return index == 0 ? dy / other() : -(dy * y) / x;
    case Max:
      return ifGreater(x, other());
    case Min:
      return ifGreater(other(), x);
    case Abs:
      return select(x < 0, -dy, where(0 < x, dy));
    case Sqrt:
      return dy * 0.5 / y;
    case Exp:
      return dy * y;
    case Log:
      return dy / x;
    case Pow: // Where the other operand is zero the formula may give NaN, but its limit is zero.
      return select(equal(other(), x.number(0)), x.number(0),
                    index == 0 ? dy * other() * x.then(Pow, {other() - 1})
                               : dy * y * other().then(Log));
    case Tanh:
      return dy * (1 - y * y);
    case Erf:
      return dy * ((-(x * x)).then(Exp) * (2 * std::numbers::inv_sqrtpi));
    case Sigmoid:
      return dy * (y * (1 - y));
    case Expm1:
      return dy * x.then(Exp);
    case Log1p:
      return dy / (x + 1);
    case Sin:
      return dy * x.then(Cos);
    case Cos:
      return -(dy * x.then(Sin));
    case Atan:
      return dy / (x * x + 1);
    case Fmod:
      return index == 0 ? dy : dy * ((y - other()) / x);
    case Select:
      return index == 1 ? where(operand(0), dy) : select(operand(0), dy.number(0), dy);
    case Floor:
    case Round:
    case And:
    case Or:
    case Xor:
    case ShiftLeft:
    case ShiftRight:
    case Less:
    case LessEqual:
    case Equal:
      break;
    }
    refuse();
  }

  const Node& node;
  size_t index;
  Rewriter& rewriter;
  Term x, y, dy;
};

} // namespace

Term operandGradient(const Node& node, size_t index, Term dy, Rewriter& rewriter) {
  return std::visit(Rules(node, index, dy, rewriter), node.op);
}

} // namespace graft
