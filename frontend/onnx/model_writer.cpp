#include "frontend/onnx/model.h"
#include "runtime/error.h"

#include <onnx-ml.pb.h>

namespace graft::onnx {
namespace {

using ::onnx::AttributeProto;

void writeTensor(::onnx::TensorProto& tensor, const Array& array) {
  tensor.set_data_type(static_cast<int>(codeOf(array.dtype())));
  tensor.mutable_dims()->Add(array.shape().begin(), array.shape().end());
  tensor.set_raw_data(array.bytes().data(), array.bytes().size());
}

void writeAttribute(AttributeProto& proto, const Attribute& attribute) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&attribute)) {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(*text);
  } else if (const auto* array = std::get_if<Array>(&attribute)) {
    proto.set_type(AttributeProto::TENSOR);
    writeTensor(*proto.mutable_t(), *array);
  } else {
    const Ints& integers = std::get<Ints>(attribute);
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Add(integers.begin(), integers.end());
  }
}

void writeOperation(::onnx::NodeProto& node, const Operation& operation) {
  node.set_op_type(operation.type);
  node.set_name(operation.name);
  node.mutable_input()->Add(operation.inputs.begin(), operation.inputs.end());
  node.mutable_output()->Add(operation.outputs.begin(), operation.outputs.end());
  for (const auto& [name, attribute] : operation.attributes) {
    AttributeProto& proto = *node.add_attribute();
    proto.set_name(name);
    writeAttribute(proto, attribute);
  }
}

void writePort(::onnx::ValueInfoProto& value, const Port& port) {
  value.set_name(port.name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  if (port.dtype)
    tensor.set_elem_type(static_cast<int>(codeOf(*port.dtype)));
  if (!port.dimensions)
    return;
  auto& shape = *tensor.mutable_shape();
  for (const Dimension& dimension : *port.dimensions)
    if (const auto* symbol = std::get_if<std::string>(&dimension))
      shape.add_dim()->set_dim_param(*symbol);
    else
      shape.add_dim()->set_dim_value(std::get<int64_t>(dimension));
}

} // namespace

std::string serialise(const Model& model) {
  ::onnx::ModelProto proto;
  proto.set_ir_version(::onnx::IR_VERSION_2023_5_5); // The first to allow opset 19.
  proto.set_producer_name(std::string(producerName));
  for (const auto& [key, value] : model.metadata) {
    auto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  proto.add_opset_import()->set_version(model.opset);
  ::onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name("main");
  for (const Port& port : model.inputs)
    writePort(*graph.add_input(), port);
  for (const Port& port : model.outputs)
    writePort(*graph.add_output(), port);
  for (const auto& [name, array] : model.initialisers) {
    ::onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name);
    writeTensor(tensor, array);
  }
  for (const Operation& operation : model.operations)
    writeOperation(*graph.add_node(), operation);
  if (proto.ByteSizeLong() > INT32_MAX)
    fail("the model is larger than the 2 GiB that an ONNX file can hold");
  return proto.SerializeAsString();
}

} // namespace graft::onnx
