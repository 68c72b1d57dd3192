#include "test/fuzz/mutate_onnx.h"

#include <onnx-ml.pb.h>

#include <array>
#include <cmath>
#include <cstring>
#include <random>

namespace graft::fuzz {
namespace {

using ::onnx::AttributeProto, ::onnx::GraphProto, ::onnx::NodeProto, ::onnx::TensorProto;

constexpr auto extremeIntegers = std::to_array<int64_t>(
    {INT64_MIN, INT64_MIN + 1, INT32_MIN, -1000, 1000, 1 << 16, 1 << 30, INT32_MAX,
     int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX});
constexpr auto extremeReals =
    std::to_array<float>({0, -1, 0.5, 1e-30F, 1e4, 1e9, 1e30F, -1e30F, INFINITY, -INFINITY, NAN});

class Mutator {
public:
  explicit Mutator(unsigned seed) : bits_(seed) {}

  void change(::onnx::ModelProto& model) {
    if (auto* opset = pick(*model.mutable_opset_import()); opset != nullptr && below(10) == 0)
      opset->set_version(7 + below(21));
    else
      change(*model.mutable_graph());
  }

private:
  int below(size_t end) { return static_cast<int>(bits_() % end); }
  int64_t integer() {
    return below(3) == 0 ? extremeIntegers[below(extremeIntegers.size())] : below(9) - 3;
  }
  float real() { return extremeReals[below(extremeReals.size())]; }
  int elementType() { return 1 + below(TensorProto::BFLOAT16); }

  template <typename List>
  typename List::value_type* pick(List& list) {
    return list.empty() ? nullptr : &list[below(list.size())];
  }

  /// Drops the last element, adds one, or changes one.
  void changeList(auto& list, const auto& set) {
    const int way = below(5);
    if (way == 0 && !list.empty())
      list.RemoveLast();
    else
      set(way == 1 || list.empty() ? *list.Add() : *pick(list));
  }

  void change(GraphProto& graph) {
    const int way = below(8);
    if (auto* input = pick(*graph.mutable_input()); input != nullptr && way < 2)
      change(*input->mutable_type()->mutable_tensor_type());
    else if (auto* tensor = pick(*graph.mutable_initializer()); tensor != nullptr && way < 5)
      change(*tensor);
    else if (NodeProto* node = pick(*graph.mutable_node()))
      change(*node, graph);
  }

  void change(::onnx::TypeProto::Tensor& type) {
    if (below(6) == 0)
      type.set_elem_type(elementType());
    else
      changeList(*type.mutable_shape()->mutable_dim(),
                 [&](auto& dimension) { dimension.set_dim_value(integer()); });
  }

  void change(TensorProto& tensor) {
    const auto changeElements = [&]<typename Number>(Number value) {
      std::string& raw = *tensor.mutable_raw_data();
      size_t count = raw.size() / sizeof value;
      if (tensor.dims_size() == 1 && below(4) == 0) {
        tensor.set_dims(0, static_cast<int64_t>(count = below(count + 2)));
        raw.resize(count * sizeof value);
      }
      if (count > 0)
        std::memcpy(&raw[below(count) * sizeof value], &value, sizeof value);
    };
    if (below(10) == 0)
      changeList(*tensor.mutable_dims(), [&](int64_t& size) { size = integer(); });
    else if (tensor.data_type() == TensorProto::FLOAT)
      changeElements(real());
    else if (tensor.data_type() == TensorProto::INT32)
      changeElements(static_cast<int32_t>(integer()));
    else
      changeElements(integer());
  }

  void change(NodeProto& node, GraphProto& graph) {
    const int way = below(10);
    AttributeProto* attribute = pick(*node.mutable_attribute());
    if (way == 0)
      changeList(*node.mutable_output(), [&](auto& name) { name = std::to_string(below(9)); });
    else if (way < 3 || attribute == nullptr)
      changeList(*node.mutable_input(), [&](auto& name) { name = anyValue(graph); });
    else if (way == 3)
      node.mutable_attribute()->DeleteSubrange(below(node.attribute_size()), 1);
    else
      change(*attribute);
  }

  std::string anyValue(GraphProto& graph) {
    if (const auto* input = pick(*graph.mutable_input()); input != nullptr && below(2) == 0)
      return input->name();
    if (const auto* tensor = pick(*graph.mutable_initializer()); tensor != nullptr && below(2) == 0)
      return tensor->name();
    const std::string* output = pick(*pick(*graph.mutable_node())->mutable_output());
    return output != nullptr && below(2) == 0 ? *output : "";
  }

  void change(AttributeProto& attribute) {
    switch (attribute.type()) {
    case AttributeProto::INTS:
      return changeList(*attribute.mutable_ints(), [&](int64_t& value) { value = integer(); });
    case AttributeProto::FLOATS:
      return changeList(*attribute.mutable_floats(), [&](float& value) { value = real(); });
    case AttributeProto::FLOAT:
      return attribute.set_f(real());
    case AttributeProto::STRING:
      return changeText(*attribute.mutable_s());
    case AttributeProto::TENSOR:
      return change(*attribute.mutable_t());
    case AttributeProto::GRAPH:
      return change(*attribute.mutable_g());
    default:
      return attribute.set_i(integer());
    }
  }

  /// In the letters of Einsum's equations. Other texts are mere choices, which the seeds have.
  void changeText(std::string& text) {
    constexpr std::string_view letters = "bijk.,-> ";
    text.replace(below(text.size() + 1), below(2), below(2), letters[below(letters.size())]);
  }

  std::minstd_rand bits_;
};

} // namespace

std::optional<std::string> mutateOnnx(std::string_view bytes, unsigned seed) {
  ::onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      model.graph().node().empty())
    return std::nullopt;
  Mutator(seed).change(model);
  return model.SerializeAsString();
}

} // namespace graft::fuzz
