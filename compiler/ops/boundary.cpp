#include "compiler/graph.h"
#include "compiler/ops/rules.h"

namespace graft::op {

Types Input::infer(const Types& operands) const {
  expectOperands(operands, 0);
  return {type};
}

Types Output::infer(const Types& operands) const {
  expectOperands(operands, 1);
  return {};
}

Types Read::infer(const Types& operands) const {
  expectOperands(operands, 0);
  return {type};
}

Types Write::infer(const Types& operands) const {
  expectOperands(operands, 1);
  return {};
}

Types Constant::infer(const Types& operands) const {
  expectOperands(operands, 0);
  return {value.type()};
}

Array Constant::evaluate(const Arrays& /*operands*/, const Type& /*result*/) const { return value; }

Types Fused::infer(const Types& operands) const {
  const std::vector<const Node*> inputs = region->inputs();
  expectOperands(operands, inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!operands[i].matches(inputs[i]->result()->type))
      fail("operand {} is {}, but the region takes {}", i, toString(operands[i]),
           toString(inputs[i]->result()->type));
  Types results;
  for (const Node* output : region->outputs())
    results.push_back(output->operands[0]->type);
  return results;
}

} // namespace graft::op
