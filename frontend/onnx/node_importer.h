#pragma once

#include "frontend/onnx/call.h"

#include <list>

namespace graft::onnx {

/// Writes a model's nodes in the DSL, and knows its values by name.
class NodeImporter {
public:
  NodeImporter(dsl::Scope root, int64_t opset) : root_(std::move(root)), opset_(opset) {}

  void define(const std::string& name, const Results& value);
  const Results& lookUp(const std::string& name) const;
  /// Goes on past a node that cannot be imported, so that one refusal can list them all.
  void import(const std::vector<Operation>& operations);

private:
  /// The names that the model, or one run of a subgraph, defines.
  struct Frame {
    std::unordered_map<std::string, Results> values;
    /// Declared outputs that an op's function does not give, each with its node. Most go unused.
    std::map<std::string, std::string> unsupportedOutputs;
    /// The outputs of nodes that were refused, or that follow from one that was.
    std::set<std::string> lost;
  };

  void checkOpset(const Operation& operation) const;
  void importOrRecord(const Operation& operation);
  void importNode(const Operation& operation);
  Tensors importSubgraph(const Subgraph& subgraph, const Tensors& inputs);
  void record(const Operation& operation, const std::string& cause);
  void recordUnsupportedWithin(const Operation& operation);

  dsl::Scope root_;
  int64_t opset_;
  Constants constants_;
  std::list<Frame> frames_{1}; ///< The innermost first.
  size_t expandedNodes_ = 0;
  /// For each op type and cause, the nodes.
  std::map<std::pair<std::string, std::string>, Names> refusals_;
};

} // namespace graft::onnx
