#include "passes/fusion/kernels.h"

#include "compiler/rewrite.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

/// Bounds the time that one kernel takes to plan and compile.
constexpr size_t largestKernel = 128;

} // namespace

Nodes readersOf(const Value* value) {
  Nodes readers;
  for (const Node* user : value->users) {
    const Nodes found = user->isView() ? readersOf(user->result()) : Nodes{user};
    readers.insert(readers.end(), found.begin(), found.end());
  }
  return readers;
}

const Value* beforeWidening(const Value* value) {
  const Node* node = value->producer;
  if (node->is(ScalarOp::Add) && node->operands[1]->constant() != nullptr)
    node = node->operands[0]->producer;
  return node->is<op::Cast>() && isByte(node->operands[0]->type.dtype) ? node->operands[0] : value;
}

void decline(const PassOptions& options, std::string_view fusion, const Node& node,
             std::string_view reason) {
  if (options.remark)
    options.remark(fmt::format("{} declines {}: {}", fusion, node.describe(), reason));
}

Kernels::Kernels(const Graph& graph, const std::vector<Nodes>& sweeps) {
  std::unordered_map<const Node*, const Node*> sweepOf, originOf;
  for (const Nodes& sweep : sweeps)
    for (const Node* node : sweep)
      sweepOf[node] = sweep[0];
  ValueMap map;
  for (const Node& node : graph.nodes())
    for (auto added = graph_.addPrimitives(node, map); added != graph_.nodes().end(); ++added)
      originOf[&*added] = sweepOf.contains(&node) ? sweepOf.at(&node) : &node;
  // Each region had its own copy of a view; patterns want to see that they are one value.
  mergeTwins(graph_, [](const Node& node) { return node.isView(); });

  const Node* previous = nullptr;
  for (const Node& node : graph_.nodes()) {
    if (!node.computes())
      continue;
    const Node* origin = originOf.at(&node);
    if (std::exchange(previous, origin) != origin) {
      schedule_.push_back(kernels_.size());
      kernels_.push_back({.rank = kernels_.size()});
      if (const auto* fused = origin->as<op::Fused>())
        kernels_.back().fusions.insert(fused->fusions.begin(), fused->fusions.end());
      if (sweepOf.contains(origin))
        kernels_.back().fusions.emplace(training);
    }
    kernels_.back().members.push_back(&node);
    kernelOf_[&node] = schedule_.back();
    positionOf_.emplace(&node, positionOf_.size());
    if (!isComplete(&node))
      nodes_.push_back(&node);
  }
}

bool Kernels::isComplete(const Node* node) const {
  return kernels_[kernelOf_.at(node)].fusions.contains(std::string(training));
}

bool Kernels::together(const Node* a, const Node* b) const {
  return a->computes() && b->computes() && kernelOf_.at(a) == kernelOf_.at(b);
}

Nodes Kernels::consumersOf(const Node* node) const {
  Nodes consumers;
  for (const Node* member : membersWith(node))
    for (const Node* reader : readersOf(member->result()))
      if (!together(reader, node))
        consumers.push_back(reader);
  return consumers;
}

Nodes Kernels::producersOf(const Node* node) const {
  Nodes producers;
  for (const Node* member : membersWith(node))
    for (Value* operand : member->operands)
      if (const Node* producer = throughViews(operand)->producer;
          producer->computes() && !together(producer, node))
        producers.push_back(producer);
  return producers;
}

const Node* Kernels::soleConsumerOf(const Node* node) const {
  const Nodes consumers = consumersOf(node);
  const auto withFirst = [&](const Node* consumer) { return together(consumer, consumers[0]); };
  return !consumers.empty() && std::ranges::all_of(consumers, withFirst) ? consumers[0] : nullptr;
}

bool Kernels::merge(const Nodes& nodes, std::string_view fusion) {
  std::set<size_t> ranks;
  size_t size = 0;
  for (const Node* node : nodes) {
    if (isComplete(node))
      return false;
    if (ranks.insert(rankOf(node)).second)
      size += membersWith(node).size();
  }
  if (size > largestKernel)
    return false;

  // Of the kernels scheduled between the first and the last, those that need none of the merged
  // ones move before them, and the others after.
  const size_t first = *ranks.begin(), last = *ranks.rbegin();
  std::vector<size_t> before, merged, after;
  std::set<size_t> delayed;
  for (size_t rank = first; rank <= last; ++rank) {
    const Kernel& kernel = kernels_[schedule_[rank]];
    bool needsMerged = false, needsDelayed = false;
    for (const Node* producer : kernel.members.empty() ? Nodes{} : producersOf(kernel.members[0])) {
      needsMerged |= ranks.contains(rankOf(producer));
      needsDelayed |= delayed.contains(rankOf(producer));
    }
    if (ranks.contains(rank)) {
      if (needsDelayed)
        return false;
      merged.push_back(schedule_[rank]);
    } else if (needsMerged || needsDelayed) {
      delayed.insert(rank);
      after.push_back(schedule_[rank]);
    } else {
      before.push_back(schedule_[rank]);
    }
  }
  size_t rank = first;
  for (const auto& part : {before, merged, after})
    for (size_t kernel : part) {
      schedule_[rank] = kernel;
      kernels_[kernel].rank = rank++;
    }

  Kernel& survivor = kernels_[merged.back()];
  for (size_t kernel : std::span(merged).first(merged.size() - 1)) {
    for (const Node* member : std::exchange(kernels_[kernel].members, {})) {
      kernelOf_[member] = merged.back();
      survivor.members.push_back(member);
    }
    survivor.fusions.merge(kernels_[kernel].fusions);
  }
  std::ranges::sort(survivor.members, {}, [&](const Node* node) { return positionOf_.at(node); });
  if (!fusion.empty())
    survivor.fusions.emplace(fusion);
  return true;
}

namespace {

/// The copy of `value` in `into`, made on first use along with the views or constant behind it.
Value* copyOnDemand(const Value* value, Graph& into, ValueMap& map) {
  if (!map.contains(value)) {
    for (const Value* operand : value->producer->operands)
      copyOnDemand(operand, into, map);
    into.addCopy(*value->producer, map);
  }
  return map.at(value);
}

} // namespace

void Kernels::addRegion(const Kernel& kernel, Graph& result, ValueMap& outer) const {
  auto region = std::make_shared<Graph>();
  ValueMap inner;
  Values operands;
  for (const Node* member : kernel.members)
    for (Value* operand : member->operands) {
      const Value* stored = throughViews(operand);
      // A lone number is part of the code. Weights are arguments, as a dot product needs.
      const bool literal =
          stored->constant() != nullptr && stored->type.elements() == 1 && !member->isWide();
      if (literal || together(stored->producer, member) || inner.contains(stored))
        continue;
      inner[stored] = region->add(op::Input{std::to_string(operands.size()), stored->type});
      operands.push_back(copyOnDemand(stored, result, outer));
    }
  Values exported;
  for (const Node* member : kernel.members) {
    copyOnDemand(member->result(), *region, inner);
    const auto inside = [&](const Node* reader) { return together(reader, member); };
    if (!std::ranges::all_of(readersOf(member->result()), inside))
      exported.push_back(member->result());
  }
  for (size_t i = 0; i < exported.size(); ++i)
    region->addNode(op::Output{std::to_string(i)}, {inner.at(exported[i])});
  const Node* fused =
      result.addNode(op::Fused{{kernel.fusions.begin(), kernel.fusions.end()}, region}, operands);
  for (size_t i = 0; i < exported.size(); ++i)
    outer[exported[i]] = fused->result(i);
}

Graph Kernels::outline() const {
  Graph result;
  ValueMap map;
  for (const Node* input : graph_.inputs())
    result.addCopy(*input, map);
  for (size_t kernel : schedule_)
    if (!kernels_[kernel].members.empty())
      addRegion(kernels_[kernel], result, map);
  for (const Node& node : graph_.nodes())
    if (node.is<op::Output, op::Write>()) {
      copyOnDemand(node.operands[0], result, map);
      result.addCopy(node, map);
    }
  return result;
}

} // namespace graft
