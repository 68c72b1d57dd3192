#include "passes/passes.h"
#include "passes/term.h"

namespace graft {
namespace {

/// Replaces a check by arithmetic. Returns 1 if some index is out of range, and otherwise 0.
Term lowerCheck(const Node& check, Rewriter& rewriter) {
  const auto size = static_cast<double>(check.as<op::CheckIndex>()->size);
  Term index(rewriter, check.operands[0]);
  const bool isSigned = isSignedInteger(index.dtype());
  if (byteWidth(index.dtype()) < byteWidth(DType::I32))
    index = index.then(op::Cast{DType::I32});
  const Term position = isSigned ? select(index < 0, index + size, index) : index;
  Graph::replaceUses(check.result(), position.dtype() == DType::I32
                                         ? position
                                         : position.then(op::Cast{DType::I32}));

  const Term no(rewriter, rewriter.scalar(DType::I32, 0)), yes = no.number(1);
  const Term beyond = select(position < size, no, yes);
  const Term outside = isSigned ? select(position < 0, yes, beyond) : beyond;
  if (outside.rank() == 0)
    return outside;
  return outside.then(op::Reduce{op::Combiner::Max, firstAxes(outside.rank())}).reshape({});
}

/// Null if the graph has no check.
Value* lowerChecks(Graph& graph) {
  Value* fault = nullptr;
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    if (!position->is<op::CheckIndex>() || position->result()->type.elements() == 0)
      continue;
    Rewriter rewriter(graph, position);
    const Term outside = lowerCheck(*position, rewriter);
    fault = fault == nullptr ? outside : outside.then(ScalarOp::Max, {fault});
  }
  return fault;
}

} // namespace

void lowerChecks(Module& module) {
  const std::string state(op::indexFaultState);
  for (Entry& entry : module.entries)
    if (Value* fault = lowerChecks(entry.graph)) {
      module.states[state] = {{Array::filled(DType::I32, {}, 0)}};
      entry.graph.addNode(op::Write{state}, {fault});
      entry.graph.removeDeadNodes();
    }
}

} // namespace graft
