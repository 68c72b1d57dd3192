#include "frontend/onnx/import.h"
#include "frontend/onnx/model_file.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

/// Visits the tensors that `readModel` does.
struct Finder {
  fs::path folder;
  std::set<fs::path> files;

  void visit(const ::onnx::TensorProto& tensor) {
    if (tensor.data_location() == ::onnx::TensorProto::EXTERNAL)
      for (const auto& entry : tensor.external_data())
        if (entry.key() == "location")
          files.insert(folder / entry.value());
  }

  void visit(const ::onnx::AttributeProto& attribute) {
    visit(attribute.t());
    visit(attribute.g());
  }

  void visit(const ::onnx::NodeProto& node) { visit(node.attribute()); }

  void visit(const ::onnx::GraphProto& graph) {
    visit(graph.initializer());
    visit(graph.node());
  }

  void visit(const ::onnx::FunctionProto& function) {
    visit(function.attribute_proto());
    visit(function.node());
  }

  template <typename Part>
  void visit(const google::protobuf::RepeatedPtrField<Part>& parts) {
    for (const Part& part : parts)
      visit(part);
  }
};

} // namespace

std::set<fs::path> externalFilesOf(const fs::path& file) {
  const ::onnx::ModelProto model = onnx::parseModelFile(file);
  Finder finder{file.parent_path()};
  finder.visit(model.graph());
  finder.visit(model.functions());
  return std::move(finder.files);
}

} // namespace graft
