#pragma once

#include "compiler/array.h"
#include "compiler/scalar_ops.h"

#include <variant>

// The primitives. Each is one struct: its name in the text form, its typed attributes (listed by
// `fields`), its shape rule (`infer`, which refuses bad operands) and its reference evaluation.
// Axes are never negative here; the DSL resolves those.

namespace graft {
class Graph;
using Types = std::vector<Type>;
using Arrays = std::vector<Array>;
} // namespace graft

namespace graft::op {

#define GRAFT_OP(Name, spelling)                                                                   \
  static constexpr std::string_view mnemonic = spelling;                                           \
  Types infer(const Types& operands) const;                                                        \
  bool operator==(const Name&) const = default

#define GRAFT_COMPUTED_OP(Name, spelling)                                                          \
  Array evaluate(const Arrays& operands, const Type& result) const;                                \
  GRAFT_OP(Name, spelling)

// What enters and leaves a graph.

struct Input {
  std::string name;
  Type type;
  void fields(auto& field) { field("name", name); }
  GRAFT_OP(Input, "input");
};

struct Output {
  std::string name;
  void fields(auto& field) { field("name", name); }
  GRAFT_OP(Output, "output");
};

/// A state tensor of the module, as it was when the entry was called.
struct Read {
  std::string state;
  Type type;
  void fields(auto& field) { field("state", state); }
  GRAFT_OP(Read, "read");
};

/// Replaces a state tensor when the entry returns.
struct Write {
  std::string state;
  void fields(auto& field) { field("state", state); }
  GRAFT_OP(Write, "write");
};

struct Constant {
  struct Random {
    uint64_t seed;
    double low, high;
    bool operator==(const Random&) const = default;
  };
  Array value;
  std::optional<Random> origin; ///< Lets the text form spell the value briefly.
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(Constant, "constant");
};

// Element by element, with NumPy's broadcasting.

struct Scalar {
  ScalarOp kind;
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(Scalar, "scalar");
};

/// Reals become integers by truncation, saturating, with 0 for NaN. Integers wrap.
struct Cast {
  DType to;
  void fields(auto& field) { field("to", to); }
  GRAFT_COMPUTED_OP(Cast, "cast");
};

/// The same bits as another type of the same width.
struct BitCast {
  DType to;
  void fields(auto& field) { field("to", to); }
  GRAFT_COMPUTED_OP(BitCast, "bit_cast");
};

/// (x, scale, zero) gives `round(x / scale) + zero` as zero's type, `u8` or `i8`, saturating. The
/// scale and the zero point are alike, and vary along at most one axis.
struct Quantise {
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(Quantise, "quantise");
};

/// (levels, scale, zero) gives `(levels - zero) * scale`. Gradients pass straight through
/// `dequantise(quantise(x))` where that does not saturate.
struct Dequantise {
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(Dequantise, "dequantise");
};

/// What is left of a `quantise` beside integer layers. It may give any level for a NaN, or for 2^31
/// and more.
struct RoundTo {
  DType to;
  int64_t zero;
  void fields(auto& field) { field("to", to), field("zero", zero); }
  GRAFT_COMPUTED_OP(RoundTo, "round_to");
};

/// The identity outside training.
struct Dropout {
  double rate;
  void fields(auto& field) { field("rate", rate); }
  GRAFT_COMPUTED_OP(Dropout, "dropout");
};

/// (x, scale, bias, mean, variance), along axis 1. In training, the statistics are `Moments`.
struct BatchNorm {
  double epsilon = 1e-5;
  void fields(auto& field) { field("epsilon", epsilon); }
  GRAFT_COMPUTED_OP(BatchNorm, "batch_norm");
};

// Views: they only change how elements are addressed.

struct Reshape {
  Shape shape;
  void fields(auto& field) { field("shape", shape); }
  GRAFT_COMPUTED_OP(Reshape, "reshape");
};

/// Axis i of the result is axis `order[i]` of the operand.
struct Transpose {
  Ints order;
  void fields(auto& field) { field("order", order); }
  GRAFT_COMPUTED_OP(Transpose, "transpose");
};

/// `count` elements of one axis, from `start`, `step` apart. The step may be negative.
struct Slice {
  int64_t axis, start, count, step = 1;
  void fields(auto& field) {
    field("axis", axis), field("start", start), field("count", count), field("step", step);
  }
  GRAFT_COMPUTED_OP(Slice, "slice");
};

struct Broadcast {
  Shape shape;
  void fields(auto& field) { field("shape", shape); }
  GRAFT_COMPUTED_OP(Broadcast, "broadcast");
};

struct Concat {
  int64_t axis;
  void fields(auto& field) { field("axis", axis); }
  GRAFT_COMPUTED_OP(Concat, "concat");
};

// Reductions.

/// A window takes the first three, and only a scatter takes the last.
enum class Combiner : uint8_t { Sum, Max, Min, Product, Replace };

/// The reduced axes, in rising order, stay with size 1.
struct Reduce {
  Combiner combiner;
  Ints axes;
  void fields(auto& field) { field("combiner", combiner), field("axes", axes); }
  GRAFT_COMPUTED_OP(Reduce, "reduce");
};

/// (x [N, C, ...], weights [N]) gives [2, C]: each channel's mean, and its biased variance. A
/// sample counts as much as its weight.
struct Moments {
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(Moments, "moments");
};

struct Softmax {
  int64_t axis;
  void fields(auto& field) { field("axis", axis); }
  GRAFT_COMPUTED_OP(Softmax, "softmax");
};

/// How a window slides over the axes after batch and channel. An empty list means strides and
/// dilations of 1, or no padding. Positions in the padding contribute nothing.
struct Window {
  Ints strides, dilations;
  Ints pads; ///< Before each axis, then after each axis, as in ONNX.

  int64_t stride(size_t axis) const { return strides.empty() ? 1 : strides[axis]; }
  int64_t dilation(size_t axis) const { return dilations.empty() ? 1 : dilations[axis]; }
  int64_t padBefore(size_t axis) const { return pads.empty() ? 0 : pads[axis]; }
  int64_t padAfter(size_t axis) const { return pads.empty() ? 0 : pads[pads.size() / 2 + axis]; }
  /// The spatial sizes of the result, from those of the operand and of the window.
  Shape resultSizes(const Shape& sizes, const Shape& kernel) const;

  void fields(auto& field) {
    field("strides", strides), field("dilations", dilations), field("pads", pads);
  }
  bool operator==(const Window&) const = default;
};

struct WindowReduce {
  Combiner combiner;
  Shape kernel;
  Window window;
  void fields(auto& field) {
    field("combiner", combiner), field("kernel", kernel), window.fields(field);
  }
  GRAFT_COMPUTED_OP(WindowReduce, "window_reduce");
};

// The gradient of a window's maximum or minimum. `taps` has the window's shape, and a different
// number for each position in it.

/// (x, y, taps) gives, for each window of x, the least number of a tap whose element equals y's.
struct WindowFind {
  Window window;
  void fields(auto& field) { window.fields(field); }
  GRAFT_COMPUTED_OP(WindowFind, "window_find");
};

/// (places, taps, y) gives a tensor of `shape`, in which each window's y is added at the tap whose
/// number `places` has for that window.
struct WindowScatter {
  Window window;
  Shape shape;
  void fields(auto& field) { window.fields(field), field("shape", shape); }
  GRAFT_COMPUTED_OP(WindowScatter, "window_scatter");
};

// Indexing by data. Positions are `i32`, have the rank of x, and are clamped to the axis.

/// Indices of any integer type as positions on an axis of `size`. A negative one counts from the
/// end, and one that is out of range makes the call fail.
struct CheckIndex {
  int64_t size;
  void fields(auto& field) { field("size", size); }
  GRAFT_COMPUTED_OP(CheckIndex, "check_index");
};

/// (x, positions) gives `x[i, positions[i, j, k], k]` for an axis of 1. The other axes broadcast.
struct Gather {
  int64_t axis;
  void fields(auto& field) { field("axis", axis); }
  GRAFT_COMPUTED_OP(Gather, "gather");
};

/// (x, positions, updates) gives x, with each update joined to the element that a gather would take
/// it from, in their order along the axis. Only the positions broadcast.
struct Scatter {
  int64_t axis;
  Combiner combiner;
  void fields(auto& field) { field("axis", axis), field("combiner", combiner); }
  GRAFT_COMPUTED_OP(Scatter, "scatter");
};

/// What the `lower-checks` pass leaves of every `CheckIndex`: an entry writes an `i32` to this
/// state, which is not zero if an index was out of range.
constexpr std::string_view indexFaultState = "index fault:";

// Contractions. A `wide` one multiplies `u8` or `i8` by `i8`, and sums in `i32`.

/// [..., M, K] by [..., K, N]. Both have rank 2 or more, and the leading axes broadcast.
struct MatMul {
  bool wide = false;
  void fields(auto& field) { field("wide", wide); }
  GRAFT_COMPUTED_OP(MatMul, "matmul");
};

/// (x [N, C, ...], weights [M, C / groups, ...]) gives [N, M, ...]. A bias is a separate add.
struct Conv {
  Window window;
  int64_t groups = 1;
  bool wide = false;
  int64_t fill = 0; ///< What the padding of a wide one holds.
  void fields(auto& field) {
    window.fields(field), field("groups", groups), field("wide", wide), field("fill", fill);
  }
  GRAFT_COMPUTED_OP(Conv, "conv");
};

/// (gradient of conv's result, weights) gives the gradient of its x, which has `shape`.
struct ConvInputGradient {
  Conv conv;
  Shape shape;
  void fields(auto& field) { conv.fields(field), field("shape", shape); }
  GRAFT_COMPUTED_OP(ConvInputGradient, "conv_input_gradient");
};

/// (x, gradient of conv's result) gives the gradient of its weights, which have `shape`.
struct ConvWeightGradient {
  Conv conv;
  Shape shape;
  void fields(auto& field) { conv.fields(field), field("shape", shape); }
  GRAFT_COMPUTED_OP(ConvWeightGradient, "conv_weight_gradient");
};

// Differentiation.

/// (y, x) gives the gradient of the sum of y's elements with respect to x. The `autodiff` pass
/// replaces it by the backward graph; until then it has no value.
struct Gradient {
  void fields(auto& /*field*/) {}
  GRAFT_OP(Gradient, "gradient");
};

/// The identity, through which no gradient flows.
struct StopGradient {
  void fields(auto& /*field*/) {}
  GRAFT_COMPUTED_OP(StopGradient, "stop_gradient");
};

/// One kernel: a region of primitives whose inputs and outputs are this op's operands and results.
struct Fused {
  std::vector<std::string> fusions; ///< The patterns that formed it, for people to read.
  std::shared_ptr<const Graph> region;
  void fields(auto& field) { field("fusions", fusions); }
  GRAFT_OP(Fused, "fused");
};

#undef GRAFT_COMPUTED_OP
#undef GRAFT_OP

using graft::toString;
std::string_view toString(Combiner combiner);
/// The scalar op that joins two partial results.
ScalarOp scalarOpOf(Combiner combiner);
/// The result of combining nothing.
Array identityOf(Combiner combiner, DType dtype);

} // namespace graft::op

namespace graft {

using Op = std::variant<op::Input, op::Output, op::Read, op::Write, op::Constant, op::Scalar,
                        op::Cast, op::BitCast, op::Quantise, op::Dequantise, op::RoundTo,
                        op::Dropout, op::BatchNorm, op::Reshape, op::Transpose, op::Slice,
                        op::Broadcast, op::Concat, op::Reduce, op::Moments, op::Softmax,
                        op::WindowReduce, op::WindowFind, op::WindowScatter, op::CheckIndex,
                        op::Gather, op::Scatter, op::MatMul, op::Conv, op::ConvInputGradient,
                        op::ConvWeightGradient, op::Gradient, op::StopGradient, op::Fused>;

/// Whether the text form may leave this attribute out, to mean its default above.
bool isOptionalAttribute(std::string_view name);
std::string_view mnemonicOf(const Op& op);
Types inferTypes(const Op& op, const Types& operands);

} // namespace graft
