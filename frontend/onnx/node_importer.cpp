#include "frontend/onnx/node_importer.h"

#include <fmt/format.h>

namespace graft::onnx {
namespace {

/// Before opset 7, broadcasting had other rules. A later one than these may change any op.
constexpr int64_t oldestOpset = 7, newestOpset = 29;
constexpr const char* notSupported = "this op is not supported";

const OpTable& supportedOps() {
  static const OpTable table = [] {
    OpTable all;
    for (const auto family : {
             activationOps, attentionOps, constantOps,  controlOps,   elementwiseOps, indexingOps,
             lossOps,       ngramOps,     normOps,      orderedOps,   packingOps,     positionOps,
             productOps,    qlinearOps,   quantisedOps, recurrentOps, reductionOps,   resizeOps,
             rotaryOps,     samplingOps,  signalOps,    unpoolingOps, viewOps,        windowOps,
         })
      all.merge(family());
    return all;
  }();
  return table;
}

/// Ends a node that needs the output of one whose refusal is already recorded.
struct LostValue : std::exception {};

std::vector<const Operation*> operationsWithin(const Operation& operation) {
  std::vector<const Operation*> inner;
  for (const auto& [name, attribute] : operation.attributes)
    if (const auto* subgraph = std::get_if<SubgraphPointer>(&attribute))
      for (const Operation& each : (*subgraph)->operations)
        inner.push_back(&each);
  return inner;
}

} // namespace

void NodeImporter::define(const std::string& name, const Results& value) {
  if (!frames_.front().values.emplace(name, value).second)
    fail("'{}' is defined twice", name);
}

const Results& NodeImporter::lookUp(const std::string& name) const {
  for (const Frame& frame : frames_) {
    if (frame.lost.contains(name))
      throw LostValue();
    if (frame.unsupportedOutputs.contains(name))
      fail("'{}' is an optional output of {}, which is not supported", name,
           frame.unsupportedOutputs.at(name));
    if (const auto found = frame.values.find(name); found != frame.values.end())
      return found->second;
  }
  fail("'{}' is used, but nothing before defines it", name);
}

void NodeImporter::import(const std::vector<Operation>& operations) {
  for (const Operation& operation : operations)
    checkOpset(operation);
  for (const Operation& operation : operations)
    importOrRecord(operation);
  std::vector<std::string> faults;
  for (const auto& [fault, nodes] : refusals_)
    faults.push_back(fmt::format("{} {}: {}", fault.first, fmt::join(nodes, ", "), fault.second));
  if (faults.size() == 1)
    fail("cannot import {}", faults[0]);
  if (!faults.empty())
    fail("cannot import these nodes:\n  {}", fmt::join(faults, "\n  "));
}

void NodeImporter::checkOpset(const Operation& operation) const {
  // A file may import no standard opset at all, and then its ops are what to report.
  const int64_t opset = operation.opset.value_or(opset_);
  // Not is the one op that has had no version since the first, which tools then give its files.
  const int64_t oldest = operation.type == "Not" ? 1 : oldestOpset;
  if (supportedOps().contains(operation.type) && (opset < oldest || opset > newestOpset))
    fail("opset {} is not supported; export the model with one from {} to {}", opset, oldestOpset,
         newestOpset);
  for (const Operation* inner : operationsWithin(operation))
    checkOpset(*inner);
}

void NodeImporter::importOrRecord(const Operation& operation) {
  const size_t depth = frames_.size(), expandedBefore = expandedNodes_;
  try {
    importNode(operation);
    return;
  } catch (const Error& error) {
    record(operation, error.what());
  } catch (const LostValue&) { // NOLINT(bugprone-empty-catch): the cause is recorded elsewhere
  }
  while (frames_.size() > depth)
    frames_.pop_front();
  if (expandedNodes_ == expandedBefore)
    recordUnsupportedWithin(operation);
  frames_.front().lost.insert(operation.outputs.begin(), operation.outputs.end());
}

void NodeImporter::importNode(const Operation& operation) {
  if (!supportedOps().contains(operation.type))
    throw Error(notSupported);
  std::vector<const Results*> inputs;
  for (const std::string& name : operation.inputs)
    inputs.push_back(name.empty() ? nullptr : &lookUp(name));
  Call call(operation, operation.opset.value_or(opset_), root_ / operation.name, std::move(inputs),
            constants_, std::bind_front(&NodeImporter::importSubgraph, this));
  const Results results = supportedOps().at(operation.type)(call);
  call.refuseUnread();
  for (size_t index = 0; index < operation.outputs.size(); ++index) {
    const std::string& name = operation.outputs[index];
    if (name.empty())
      continue;
    if (index >= (results.isSequence ? 1 : results.tensors.size()))
      frames_.front().unsupportedOutputs[name] =
          fmt::format("{} '{}'", operation.type, operation.name);
    else
      define(name, results.isSequence ? results : results.tensors[index]);
  }
}

Tensors NodeImporter::importSubgraph(const Subgraph& subgraph, const Tensors& inputs) {
  if (frames_.size() > maxNesting)
    fail("subgraphs nest more than {} deep", maxNesting);
  if (inputs.size() != subgraph.inputs.size())
    fail("its subgraph takes {} inputs, but is given {}", subgraph.inputs.size(), inputs.size());
  expandedNodes_ += 1 + subgraph.initialisers.size() + subgraph.operations.size();
  if (expandedNodes_ > maxExpandedNodes)
    fail("the model's subgraphs unroll to more than {} nodes", maxExpandedNodes);
  frames_.emplace_front();
  for (size_t index = 0; index < inputs.size(); ++index)
    define(subgraph.inputs[index], inputs[index]);
  for (const auto& [name, array] : subgraph.initialisers)
    define(name, (root_ / name).constant(array));
  for (const Operation& operation : subgraph.operations)
    importOrRecord(operation);
  if (!frames_.front().lost.empty())
    throw LostValue();
  Tensors outputs;
  for (const std::string& name : subgraph.outputs) {
    if (lookUp(name).isSequence)
      fail("its subgraph's output '{}' is a sequence, which is not supported", name);
    outputs.push_back(lookUp(name).tensors[0]);
  }
  frames_.pop_front();
  return outputs;
}

void NodeImporter::record(const Operation& operation, const std::string& cause) {
  refusals_[{operation.type, cause}].push_back(fmt::format("'{}'", operation.name));
}

/// Of the nodes in a subgraph that was never reached, only the types can be checked.
void NodeImporter::recordUnsupportedWithin(const Operation& operation) {
  for (const Operation* inner : operationsWithin(operation)) {
    if (!supportedOps().contains(inner->type))
      record(*inner, notSupported);
    recordUnsupportedWithin(*inner);
  }
}

} // namespace graft::onnx
