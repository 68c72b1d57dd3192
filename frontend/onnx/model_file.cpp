#include "frontend/onnx/model_file.h"

#include "frontend/onnx/model.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/foreign_files.h"

#include <google/protobuf/io/coded_stream.h>

namespace graft::onnx {
namespace {

/// Twice what a library holds, which half precision can still fit into one.
constexpr int64_t maxExternalMebibytes = 4000;

/// Goes over every graph of a model before any weight is read.
class LimitChecker {
public:
  void add(::onnx::GraphProto& graph, size_t depth) {
    if (depth > maxNesting)
      fail("its subgraphs nest more than {} deep, which is the limit", maxNesting);
    for (const ::onnx::TensorProto& tensor : graph.initializer())
      add(tensor);
    add(*graph.mutable_node(), depth);
  }

  void add(NodeProtos& nodes, size_t depth) {
    if (nodes_ += nodes.size(); nodes_ > maxExpandedNodes)
      fail("it has more than {} nodes, which is the limit", maxExpandedNodes);
    for (::onnx::NodeProto& node : nodes) {
      for (const ::onnx::AttributeProto& attribute : node.attribute())
        add(attribute.t());
      for (::onnx::GraphProto* subgraph : subgraphsOf(node))
        add(*subgraph, depth + 1);
    }
  }

private:
  /// Many tensors may name the same bytes, so the files' sizes bound nothing.
  void add(const ::onnx::TensorProto& tensor) {
    const std::optional<DType> dtype = dtypeOf(tensor.data_type());
    if (tensor.data_location() != ::onnx::TensorProto::EXTERNAL || !dtype)
      return;
    try {
      externalBytes_ += Type{*dtype, {tensor.dims().begin(), tensor.dims().end()}}.bytes();
    } catch (const Error& error) {
      fail("tensor '{}': {}", tensor.name(), error.what());
    }
    if (externalBytes_ > maxExternalMebibytes << 20)
      fail("it has more than {} MiB of external weights, which is the limit", maxExternalMebibytes);
  }

  size_t nodes_ = 0;
  int64_t externalBytes_ = 0;
};

bool parseWhole(const std::filesystem::path& path, ::onnx::ModelProto& proto) {
  // Each level of subgraphs is three of messages. This leaves the refusal to `LimitChecker`.
  constexpr int deepestMessage = 1000;
  // From a stream, a long tensor would be copied each time that its string grew.
  const MappedFile file(path);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(file.bytes.data()),
                                                static_cast<int>(file.bytes.size()));
  stream.SetRecursionLimit(deepestMessage);
  return proto.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage() &&
         proto.has_graph() && proto.opset_import_size() > 0;
}

} // namespace

::onnx::ModelProto parseModelFile(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size() == 0)
    fail("is empty");
  const std::string start = readStart(file);
  ::onnx::ModelProto proto;
  if (file.size() > INT32_MAX || !parseWhole(path, proto)) {
    // Exporters write the fields in order, and the first is the format's version.
    constexpr char versionTag = ::onnx::ModelProto::kIrVersionFieldNumber << 3;
    if (isKnownKindOfFile(start) || !start.starts_with(versionTag))
      fail("{}", describeWrongFile(start, WantedFile::Onnx));
    if (file.size() > INT32_MAX)
      fail(
          "is larger than the 2 GiB that an ONNX file can hold; save its weights as external data");
    fail("is cut short or damaged: it starts as an ONNX model, but is not a whole one");
  }
  LimitChecker limits;
  limits.add(*proto.mutable_graph(), 0);
  sortNodes(*proto.mutable_graph()->mutable_node());
  for (::onnx::FunctionProto& function : *proto.mutable_functions()) {
    limits.add(*function.mutable_node(), 0);
    sortNodes(*function.mutable_node());
  }
  return proto;
}

} // namespace graft::onnx
