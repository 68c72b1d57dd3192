#pragma once

#include "compiler/type.h"

#include <onnx-ml.pb.h>

#include <filesystem>

// The steps of `readModel` that work on Protobuf's classes.

namespace graft::onnx {

/// Refuses a file that is not a whole ONNX model, or is past a limit of docs/onnx.md. In the result
/// each node follows those that it reads.
::onnx::ModelProto parseModelFile(const std::filesystem::path& path);

using NodeProtos = google::protobuf::RepeatedPtrField<::onnx::NodeProto>;

/// The graphs that a node's attributes hold, such as the branches of an If.
std::vector<::onnx::GraphProto*> subgraphsOf(::onnx::NodeProto& node);

/// Puts each node after those that it reads, in subgraphs too. Refuses a cycle.
void sortNodes(NodeProtos& nodes);

/// `folder` is the model's, with no symbolic link in it.
std::vector<std::byte> readExternalWeights(const ::onnx::TensorProto& tensor, const Type& type,
                                           const std::filesystem::path& folder);

} // namespace graft::onnx
