#include "frontend/onnx/export_spelling.h"

#include "frontend/windows.h"
#include "runtime/error.h"

#include <algorithm>
#include <array>

namespace graft::onnx {
namespace {

using enum ScalarOp;

/// Lowering has replaced the rest.
// clang-format off
const std::map<ScalarOp, Spelling> scalarSpellings = {
    {Copy, {"Identity"}}, {Add, {"Add"}}, {Sub, {"Sub"}}, {Mul, {"Mul"}}, {Div, {"Div"}},
    {Max, {"Max"}}, {Min, {"Min"}}, {Neg, {"Neg"}}, {Abs, {"Abs"}}, {Floor, {"Floor"}},
    {Sqrt, {"Sqrt"}}, {Exp, {"Exp"}}, {Log, {"Log"}}, {Pow, {"Pow"}}, {Tanh, {"Tanh"}},
    {Erf, {"Erf"}}, {Sigmoid, {"Sigmoid"}}, {Sin, {"Sin"}}, {Cos, {"Cos"}}, {Atan, {"Atan"}},
    {And, {"BitwiseAnd"}}, {Or, {"BitwiseOr"}}, {Xor, {"BitwiseXor"}}, {Less, {"Less"}},
    {LessEqual, {"LessOrEqual"}}, {Equal, {"Equal"}}, {Select, {"Where"}},
    {Round, {"Round"}}, {Fmod, {"Mod", {}, {{"fmod", int64_t{1}}}}},
    {ShiftLeft, {"BitShift", {}, {{"direction", std::string("LEFT")}}}},
    {ShiftRight, {"BitShift", {}, {{"direction", std::string("RIGHT")}}}}};
// clang-format on

Attributes windowAttributes(const op::Window& window, const Shape& kernel) {
  Attributes attributes{{"kernel_shape", kernel}};
  for (const auto& [name, list] : {std::pair{"strides", window.strides},
                                   {"dilations", window.dilations},
                                   {"pads", window.pads}})
    if (!list.empty())
      attributes[name] = list;
  return attributes;
}

Shape kernelOf(const Node& conv) {
  const Shape& weights = conv.operands[1]->shape();
  return {weights.begin() + 2, weights.end()};
}

Attributes convAttributes(const Node& node, const op::Conv& conv) {
  Attributes attributes = windowAttributes(conv.window, kernelOf(node));
  attributes["group"] = conv.groups;
  return attributes;
}

class Speller {
public:
  explicit Speller(ModelDraft& draft) : draft_(draft) {}

  Spelling run(const Node& node) {
    Names inputs;
    for (const Value* operand : node.operands)
      inputs.push_back(draft_.nameOf(operand));
    return std::visit([&](const auto& kind) { return spell(kind, node, inputs); }, node.op);
  }

private:
  /// The shape of the node's result, with `open` for an axis that holds the batch.
  std::string shapeOf(const Node& node, int64_t open) {
    Shape shape = node.result()->shape();
    if (draft_.isBatched(node.result()))
      shape[0] = open;
    return draft_.list(shape);
  }

  /// A value whose rows are all the same, with as many as `like` has when the file is run.
  std::string withRowsOf(const Value* like, const Value* value) {
    const std::string rows = draft_.step({"Shape", {draft_.nameOf(like)}, {{"end", int64_t{1}}}});
    const std::string ones = draft_.list(Ints(value->type.rank() - 1, 1));
    const std::string first =
        draft_.step({"Slice", {draft_.nameOf(value), draft_.list({0}), draft_.list({1})}});
    return draft_.step(
        {"Expand", {first, draft_.step({"Concat", {rows, ones}, {{"axis", int64_t{0}}}})}});
  }

  static Spelling spell(const auto& /*kind*/, const Node& node, const Names& /*inputs*/) {
    fail("{}: ONNX has no such op", node.describe());
  }
  static Spelling spell(const op::Scalar& scalar, const Node&, const Names& inputs) {
    Spelling spelling = scalarSpellings.at(scalar.kind);
    spelling.inputs = inputs;
    return spelling;
  }
  static Spelling spell(const op::StopGradient&, const Node&, const Names& inputs) {
    return {"Identity", inputs};
  }
  static Spelling spell(const op::Cast& cast, const Node&, const Names& inputs) {
    return {"Cast", inputs, {{"to", codeOf(cast.to)}}};
  }
  Spelling spell(const op::Quantise&, const Node& node, const Names&) {
    return withScale("QuantizeLinear", node);
  }
  Spelling spell(const op::Dequantise&, const Node& node, const Names&) {
    return withScale("DequantizeLinear", node);
  }
  Spelling spell(const op::Dropout& dropout, const Node&, const Names& inputs) {
    // ONNX's ratio stops short of 1.
    if (dropout.rate == 1)
      return {"Identity", inputs};
    return {"Dropout",
            {inputs[0], draft_.initialiser("ratio", Array::filled(DType::F32, {}, dropout.rate))}};
  }
  static Spelling spell(const op::BatchNorm& norm, const Node&, const Names& inputs) {
    return {"BatchNormalization", inputs, {{"epsilon", norm.epsilon}}};
  }
  Spelling spell(const op::Reshape& reshape, const Node& node, const Names& inputs) {
    Spelling spelling{"Reshape", {inputs[0], shapeOf(node, -1)}};
    if (elementCount(reshape.shape) == 0)
      spelling.attributes["allowzero"] = int64_t{1};
    return spelling;
  }
  static Spelling spell(const op::Transpose& transpose, const Node&, const Names& inputs) {
    if (transpose.order.empty())
      return {"Identity", inputs};
    return {"Transpose", inputs, {{"perm", transpose.order}}};
  }
  Spelling spell(const op::Slice& slice, const Node&, const Names& inputs) {
    const int64_t start = slice.count == 0 ? 0 : slice.start;
    const int64_t end = start + slice.count * slice.step;
    // A negative end would count from the back.
    return {"Slice",
            {inputs[0], draft_.list({start}), draft_.list({end < 0 ? INT64_MIN : end}),
             draft_.list({slice.axis}), draft_.list({slice.step})}};
  }
  Spelling spell(const op::Broadcast&, const Node& node, const Names& inputs) {
    return {"Expand", {inputs[0], shapeOf(node, 1)}};
  }
  Spelling spell(const op::Concat& concat, const Node& node, const Names& inputs) {
    Spelling spelling{"Concat", inputs, {{"axis", concat.axis}}};
    const auto isBatched = [&](const Value* value) { return draft_.isBatched(value); };
    if (const auto like = std::ranges::find_if(node.operands, isBatched);
        like != node.operands.end())
      for (size_t index = 0; index < inputs.size(); ++index)
        if (!isBatched(node.operands[index]))
          spelling.inputs[index] = withRowsOf(*like, node.operands[index]);
    return spelling;
  }
  Spelling spell(const op::Reduce& reduce, const Node&, const Names& inputs) {
    if (reduce.axes.empty())
      return {"Identity", inputs};
    constexpr std::array types = {"ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"};
    return {types.at(static_cast<size_t>(reduce.combiner)), {inputs[0], draft_.list(reduce.axes)}};
  }
  static Spelling spell(const op::Softmax& softmax, const Node&, const Names& inputs) {
    return {"Softmax", inputs, {{"axis", softmax.axis}}};
  }
  Spelling spell(const op::WindowReduce& pool, const Node& node, const Names& inputs) {
    Attributes attributes = windowAttributes(pool.window, pool.kernel);
    if (pool.combiner == op::Combiner::Max)
      return {"MaxPool", inputs, attributes};
    attributes["count_include_pad"] = int64_t{1};
    const std::string average = draft_.step({"AveragePool", inputs, attributes});
    const auto area = static_cast<double>(elementCount(pool.kernel));
    return {
        "Mul",
        {average, draft_.initialiser("area", Array::filled(node.result()->type.dtype, {}, area))}};
  }
  static Spelling spell(const op::MatMul&, const Node&, const Names& inputs) {
    return {"MatMul", inputs};
  }
  static Spelling spell(const op::Conv& conv, const Node& node, const Names& inputs) {
    return {"Conv", inputs, convAttributes(node, conv)};
  }
  static Spelling spell(const op::ConvInputGradient& gradient, const Node& node,
                        const Names& inputs) {
    const op::Window& window = gradient.conv.window;
    const Shape kernel = kernelOf(node);
    // What the stride leaves over at the end of each axis.
    Ints unreached;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t padded =
          gradient.shape[axis + 2] + window.padBefore(axis) + window.padAfter(axis);
      unreached.push_back((padded - dsl::reachOf(window, kernel, axis)) % window.stride(axis));
    }
    Attributes attributes = convAttributes(node, gradient.conv);
    attributes["output_padding"] = unreached;
    return {"ConvTranspose", inputs, attributes};
  }

  /// ONNX's own Gather has the same rule for indices.
  Spelling spell(const op::CheckIndex& check, const Node&, const Names& inputs) {
    const std::string all = draft_.step({"Range", {number(0), number(check.size), number(1)}});
    return {"Gather", {all, draft_.step({"Cast", inputs, {{"to", codeOf(DType::I64)}}})}};
  }
  Spelling spell(const op::Gather& gather, const Node& node, const Names& inputs) {
    const Value* positions = node.operands[1];
    const std::string inside = clamped(node, gather.axis);
    if (positions->type.elements() == positions->shape()[gather.axis] &&
        (gather.axis == 0 || !draft_.isBatched(positions)))
      return {"Gather",
              {inputs[0], draft_.step({"Reshape", {inside, draft_.list({-1})}})},
              {{"axis", gather.axis}}};
    return {"GatherElements",
            {broadcastAcross(inputs[0], inside, gather.axis),
             broadcastAcross(inside, inputs[0], gather.axis)},
            {{"axis", gather.axis}}};
  }
  Spelling spell(const op::Scatter& scatter, const Node& node, const Names& inputs) {
    constexpr std::array reductions = {"add", "max", "min", "mul", "none"};
    const std::string positions = clamped(node, scatter.axis);
    const std::string x = broadcastAcross(broadcastAcross(inputs[0], inputs[2], scatter.axis),
                                          positions, scatter.axis);
    return {"ScatterElements",
            {x, broadcastAcross(positions, x, scatter.axis),
             broadcastAcross(inputs[2], x, scatter.axis)},
            {{"axis", scatter.axis},
             {"reduction", std::string(reductions.at(static_cast<size_t>(scatter.combiner)))}}};
  }

  Spelling withScale(const std::string& type, const Node& node) {
    const Shape& shape = node.operands[1]->shape();
    const auto varying = std::ranges::find_if(shape, [](int64_t size) { return size != 1; });
    Spelling spelling{type, {draft_.nameOf(node.operands[0])}};
    for (const Value* parameter : std::span(node.operands).subspan(1))
      spelling.inputs.push_back(
          draft_.reshaped(parameter, varying == shape.end() ? Shape{} : Shape{*varying}));
    if (varying != shape.end())
      spelling.attributes["axis"] = node.result()->type.rank() - (shape.end() - varying);
    return spelling;
  }

  std::string number(int64_t value) {
    return draft_.initialiser("number", Array::fromIntegers(DType::I32, {}, {value}));
  }
  /// The positions of a gather or a scatter.
  std::string clamped(const Node& node, int64_t axis) {
    return draft_.step({"Clip",
                        {draft_.nameOf(node.operands[1]), number(0),
                         number(node.operands[0]->shape()[axis] - 1)}});
  }
  /// Against `other`, along every axis but one, whatever the batch is when the file is run.
  std::string broadcastAcross(const std::string& name, const std::string& other, int64_t axis) {
    const std::string before = draft_.step({"Shape", {other}, {{"end", axis}}});
    const std::string after = draft_.step({"Shape", {other}, {{"start", axis + 1}}});
    return draft_.step(
        {"Expand",
         {name,
          draft_.step({"Concat", {before, draft_.list({1}), after}, {{"axis", int64_t{0}}}})}});
  }

  ModelDraft& draft_;
};

} // namespace

Spelling spell(const Node& node, ModelDraft& draft) { return Speller(draft).run(node); }

} // namespace graft::onnx
