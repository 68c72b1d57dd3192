#include "frontend/onnx/model_file.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

// ONNX asks for nodes in order, but tools that edit graphs often just append, and runtimes sort.

namespace graft::onnx {
namespace {

using ::onnx::NodeProto;

/// Its inputs, and what its subgraphs take from the graphs around them.
std::set<std::string_view> namesReadBy(NodeProto& node) {
  std::set<std::string_view> names(node.input().begin(), node.input().end());
  for (::onnx::GraphProto* graph : subgraphsOf(node)) {
    std::set<std::string_view> inner;
    for (const auto& output : graph->output())
      inner.insert(output.name());
    for (NodeProto& member : *graph->mutable_node())
      inner.merge(namesReadBy(member));
    for (const NodeProto& member : graph->node())
      for (const std::string& output : member.output())
        inner.erase(output);
    for (const auto& input : graph->input())
      inner.erase(input.name());
    for (const auto& tensor : graph->initializer())
      inner.erase(tensor.name());
    names.merge(inner);
  }
  names.erase("");
  return names;
}

/// For each node, those whose outputs it reads.
std::vector<std::vector<int>> findProducers(NodeProtos& nodes) {
  std::unordered_map<std::string_view, int> producerOf;
  for (int index = 0; index < nodes.size(); ++index)
    for (const std::string& output : nodes[index].output())
      producerOf.emplace(output, index);
  std::vector<std::vector<int>> producers(nodes.size());
  for (int index = 0; index < nodes.size(); ++index)
    for (const std::string_view name : namesReadBy(nodes[index]))
      if (const auto found = producerOf.find(name); found != producerOf.end())
        producers[index].push_back(found->second);
  return producers;
}

/// Each node of `path` reads the next, and the last reads `first`.
[[noreturn]] void refuseCycle(const NodeProtos& nodes, const std::vector<int>& path, int first) {
  constexpr size_t mostShown = 8;
  std::vector<std::string> names;
  auto index = std::ranges::find(path, first);
  for (; index != path.end() && names.size() < mostShown; ++index) {
    const NodeProto& node = nodes[*index];
    names.push_back(
        fmt::format("{} '{}'", node.op_type(), node.name().empty() ? node.output(0) : node.name()));
  }
  if (index != path.end())
    names.push_back(fmt::format("and {} more", path.end() - index));
  fail("its graph has a cycle, in which each node reads the next and the last reads the first: {}",
       fmt::join(names, ", "));
}

} // namespace

std::vector<::onnx::GraphProto*> subgraphsOf(NodeProto& node) {
  std::vector<::onnx::GraphProto*> graphs;
  for (::onnx::AttributeProto& attribute : *node.mutable_attribute())
    if (attribute.has_g())
      graphs.push_back(attribute.mutable_g());
  return graphs;
}

void sortNodes(NodeProtos& nodes) {
  for (NodeProto& node : nodes)
    for (::onnx::GraphProto* graph : subgraphsOf(node))
      sortNodes(*graph->mutable_node());

  // Depth first, which leaves a sorted graph as it is.
  std::vector<std::vector<int>> unvisited = findProducers(nodes);
  enum class Mark : uint8_t { New, OnPath, Placed };
  std::vector<Mark> marks(nodes.size(), Mark::New);
  std::vector<NodeProto*> sorted;
  std::vector<int> path;
  const auto enter = [&](int index) {
    if (marks[index] == Mark::OnPath)
      refuseCycle(nodes, path, index);
    if (marks[index] == Mark::New) {
      marks[index] = Mark::OnPath;
      path.push_back(index);
    }
  };
  for (int root = 0; root < nodes.size(); ++root)
    for (enter(root); !path.empty();) {
      if (std::vector<int>& producers = unvisited[path.back()]; !producers.empty()) {
        enter(producers.back());
        producers.pop_back();
        continue;
      }
      marks[path.back()] = Mark::Placed;
      sorted.push_back(&nodes[path.back()]);
      path.pop_back();
    }
  std::copy(sorted.begin(), sorted.end(), nodes.pointer_begin());
}

} // namespace graft::onnx
