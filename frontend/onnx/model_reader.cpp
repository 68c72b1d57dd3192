#include "frontend/onnx/functions.h"
#include "frontend/onnx/model.h"
#include "frontend/onnx/model_file.h"
#include "runtime/error.h"

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::AttributeProto, ::onnx::TensorProto;

bool isStandardDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

template <typename Elements>
std::vector<std::byte> bytesOf(const Elements& elements) {
  const auto bytes = std::as_bytes(std::span(elements.data(), elements.size()));
  return {bytes.begin(), bytes.end()};
}

/// The elements of a tensor that lists them as numbers.
std::vector<std::byte> listedBytes(const TensorProto& tensor, DType dtype) {
  // Narrow types, 16-bit floats included, are in the low bits of wider integers.
  const auto narrowed = [](DType to, const auto& list) {
    return bytesOf(Array::fromIntegers(to, {list.size()}, {list.begin(), list.end()}).bytes());
  };
  switch (dtype) {
  case DType::F32:
    return bytesOf(tensor.float_data());
  case DType::F64:
    return bytesOf(tensor.double_data());
  case DType::I64:
    return bytesOf(tensor.int64_data());
  case DType::U32:
  case DType::U64:
    return narrowed(dtype, tensor.uint64_data());
  default:
    return narrowed(isFloat(dtype) ? DType::U16 : dtype, tensor.int32_data());
  }
}

/// Takes the bytes out of `tensor`, so that the weights are never all held twice.
Array readTensor(TensorProto& tensor, const std::string& name, const fs::path& folder) {
  try {
    const Type type{supportedDType(tensor.data_type()),
                    {tensor.dims().begin(), tensor.dims().end()}};
    if (tensor.data_location() == TensorProto::EXTERNAL)
      return {type.dtype, type.shape, readExternalWeights(tensor, type, folder)};
    const std::unique_ptr<std::string> raw(tensor.release_raw_data());
    return {type.dtype, type.shape, raw ? bytesOf(*raw) : listedBytes(tensor, type.dtype)};
  } catch (const Error& error) {
    fail("tensor '{}': {}", name, error.what());
  }
}

SubgraphPointer readSubgraph(::onnx::GraphProto& graph, const fs::path& folder);

Attribute readAttribute(AttributeProto& attribute, const std::string& owner,
                        const fs::path& folder) {
  if (!attribute.ref_attr_name().empty())
    return AttributeReference{attribute.ref_attr_name()};
  switch (attribute.type()) {
  case AttributeProto::INT:
    return attribute.i();
  case AttributeProto::FLOAT:
    return double{attribute.f()};
  case AttributeProto::STRING:
    return attribute.s();
  case AttributeProto::INTS:
    return Ints(attribute.ints().begin(), attribute.ints().end());
  case AttributeProto::FLOATS:
    return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
  case AttributeProto::TENSOR:
    return readTensor(*attribute.mutable_t(), owner, folder);
  case AttributeProto::STRINGS:
    return Names(attribute.strings().begin(), attribute.strings().end());
  case AttributeProto::GRAPH:
    return readSubgraph(*attribute.mutable_g(), folder);
  default:
    return {};
  }
}

/// The exporter writes a list from the whole model to the op: `['', 'layer1', 'layer1.0', 'add']`.
std::string layerOf(const ::onnx::NodeProto& node) {
  constexpr std::string_view between = "', '";
  for (const auto& entry : node.metadata_props()) {
    const std::string& list = entry.value();
    const size_t end = list.rfind(between);
    if (entry.key() != "pkg.torch.onnx.name_scopes" || end == std::string::npos || end == 0)
      continue;
    const size_t start = list.rfind('\'', end - 1) + 1;
    return list.substr(start, end - start);
  }
  return {};
}

std::string typeName(const std::string& domain, const std::string& name,
                     const std::string& overload) {
  return (isStandardDomain(domain) ? "" : domain + ".") + name + (overload.empty() ? "" : ":") +
         overload;
}

Operation readOperation(::onnx::NodeProto& node, const fs::path& folder) {
  Operation operation{.type = typeName(node.domain(), node.op_type(), node.overload()),
                      .name = node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                                            : node.name(),
                      .inputs = {node.input().begin(), node.input().end()},
                      .outputs = {node.output().begin(), node.output().end()},
                      .layer = layerOf(node)};
  for (AttributeProto& attribute : *node.mutable_attribute())
    operation.attributes[attribute.name()] = readAttribute(attribute, operation.name, folder);
  return operation;
}

std::map<std::string, Array> readInitialisers(::onnx::GraphProto& graph, const fs::path& folder) {
  if (graph.sparse_initializer_size() > 0)
    fail("tensor '{}': sparse weights are not supported",
         graph.sparse_initializer(0).values().name());
  std::map<std::string, Array> initialisers;
  for (TensorProto& tensor : *graph.mutable_initializer())
    if (!initialisers.emplace(tensor.name(), readTensor(tensor, tensor.name(), folder)).second)
      fail("'{}' is defined twice", tensor.name());
  return initialisers;
}

/// `parseModelFile` has bounded this recursion.
SubgraphPointer readSubgraph(::onnx::GraphProto& graph, const fs::path& folder) {
  Subgraph subgraph{.initialisers = readInitialisers(graph, folder)};
  for (const auto& input : graph.input())
    if (!subgraph.initialisers.contains(input.name()))
      subgraph.inputs.push_back(input.name());
  for (const auto& output : graph.output())
    subgraph.outputs.push_back(output.name());
  for (auto& node : *graph.mutable_node())
    subgraph.operations.push_back(readOperation(node, folder));
  return std::make_shared<const Subgraph>(std::move(subgraph));
}

std::optional<int64_t> standardOpset(const auto& modelOrFunction) {
  std::optional<int64_t> version;
  for (const auto& opset : modelOrFunction.opset_import())
    if (isStandardDomain(opset.domain()))
      version = opset.version();
  return version;
}

Functions readFunctions(::onnx::ModelProto& model, const fs::path& folder) {
  Functions functions;
  for (::onnx::FunctionProto& proto : *model.mutable_functions()) {
    const std::string type = typeName(proto.domain(), proto.name(), proto.overload());
    Function function{.body = {.inputs = {proto.input().begin(), proto.input().end()},
                               .outputs = {proto.output().begin(), proto.output().end()}},
                      .opset = standardOpset(proto)};
    for (AttributeProto& attribute : *proto.mutable_attribute_proto())
      function.defaults[attribute.name()] = readAttribute(attribute, type, folder);
    for (auto& node : *proto.mutable_node())
      function.body.operations.push_back(readOperation(node, folder));
    if (!functions.emplace(type, std::move(function)).second)
      fail("function '{}' is defined twice", type);
  }
  return functions;
}

Port readPort(const ::onnx::ValueInfoProto& value) {
  const auto& tensor = value.type().tensor_type();
  Port port{value.name(), dtypeOf(tensor.elem_type())};
  if (!tensor.has_shape())
    return port;
  auto& dimensions = port.dimensions.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    // Some exporters write -1 for a size that is left open.
    if (dimension.has_dim_value() && dimension.dim_value() >= 0)
      dimensions.emplace_back(dimension.dim_value());
    else
      dimensions.emplace_back(dimension.dim_param());
  }
  return port;
}

} // namespace

Model readModel(const fs::path& file) {
  ::onnx::ModelProto proto = parseModelFile(file);
  const fs::path folder = fs::canonical(fs::absolute(file).parent_path());
  ::onnx::GraphProto& graph = *proto.mutable_graph();
  Model model{.isOwn = proto.producer_name() == producerName};
  for (const auto& entry : proto.metadata_props())
    model.metadata[entry.key()] = entry.value();
  model.opset = standardOpset(proto).value_or(0);
  model.initialisers = readInitialisers(graph, folder);
  for (const auto& input : graph.input())
    model.inputs.push_back(readPort(input));
  for (const auto& output : graph.output())
    model.outputs.push_back(readPort(output));
  for (auto& node : *graph.mutable_node())
    model.operations.push_back(readOperation(node, folder));
  inlineFunctions(model, readFunctions(proto, folder));
  return model;
}

} // namespace graft::onnx
