#pragma once

#include "passes/pipeline.h"

namespace graft {

using Nodes = std::vector<const Node*>;

/// Whatever reads a value, directly or through views; once for each use.
Nodes readersOf(const Value* value);

/// The bytes that a value only widens and offsets, or else the value itself.
const Value* beforeWidening(const Value* value);

/// Tells the user, if they asked, why `fusion` passed over `node`.
void decline(const PassOptions& options, std::string_view fusion, const Node& node,
             std::string_view reason);

/// A graph of primitives, divided into the kernels that will compute it. A fusion matches on the
/// primitives, whatever has been fused before, and merges their kernels. Views belong to no kernel:
/// each kernel that reads through one gets its own copy.
class Kernels {
public:
  /// Marks a kernel that is complete: it takes part in no merge.
  static constexpr std::string_view training = "training";

  /// Each fused op becomes a kernel, and so does each of `sweeps`, which are runs of the graph's
  /// nodes, and each other node that computes.
  explicit Kernels(const Graph& graph, const std::vector<Nodes>& sweeps = {});

  /// The nodes that compute, in order, but for those of complete kernels.
  const Nodes& nodes() const { return nodes_; }
  /// These take any node that computes, and speak of its kernel.
  const Nodes& membersWith(const Node* node) const { return kernels_[kernelOf_.at(node)].members; }
  bool together(const Node* a, const Node* b) const;
  /// Rises along every dependency.
  size_t rankOf(const Node* node) const { return kernels_[kernelOf_.at(node)].rank; }
  /// The nodes outside the kernel that read its results.
  Nodes consumersOf(const Node* node) const;
  /// The nodes outside the kernel that compute its operands.
  Nodes producersOf(const Node* node) const;
  /// A node of the one kernel that reads this one's results, if there is no other reader.
  const Node* soleConsumerOf(const Node* node) const;

  /// Makes one kernel of those that hold `nodes`, and notes `fusion` on it. Returns false, changing
  /// nothing, if another kernel would have to run in the middle of it, or if it would be too large.
  bool merge(const Nodes& nodes, std::string_view fusion = {});

  /// The graph with one fused op for each kernel.
  Graph outline() const;

private:
  struct Kernel {
    Nodes members; ///< In order. Empty once merged into another.
    std::set<std::string> fusions;
    size_t rank;
  };

  bool isComplete(const Node* node) const;
  void addRegion(const Kernel& kernel, Graph& result, ValueMap& outer) const;

  Graph graph_;
  Nodes nodes_;
  std::unordered_map<const Node*, size_t> positionOf_, kernelOf_;
  std::vector<Kernel> kernels_;
  std::vector<size_t> schedule_; ///< Kernels by rank.
};

} // namespace graft
