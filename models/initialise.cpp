#include "models/initialise.h"

#include "compiler/node_facts.h"
#include "frontend/builder.h"

#include <cmath>
#include <numbers>

namespace graft {
namespace {

struct Distribution {
  enum class Kind : uint8_t { Constant, Uniform, Normal } kind;
  double size; ///< The value, the bound or the deviation.
};
using enum Distribution::Kind;

Array draw(const Type& type, Distribution distribution, uint64_t seed) {
  const auto [kind, size] = distribution;
  if (kind == Constant)
    return Array::filled(type.dtype, type.shape, size);
  if (kind == Uniform)
    return Array::random(type.dtype, type.shape, seed, -size, size);
  // Box and Muller's transform.
  std::vector<double> values = Array::random(DType::F64, type.shape, seed, 0, 1).reals();
  const std::vector<double> angles =
      Array::random(DType::F64, type.shape, dsl::seedOf(seed, "angle"), 0, 2 * std::numbers::pi)
          .reals();
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = size * std::sqrt(-2 * std::log1p(-values[index])) * std::cos(angles[index]);
  return Array::fromReals(type.dtype, type.shape, values);
}

double boundOf(const Node& product) { return 1 / std::sqrt(fanInOf(product)); }

Distribution weightsOf(const Node& product, Initialisation scheme) {
  if (scheme == Initialisation::PyTorch)
    return {Uniform, boundOf(product)};
  if (product.is<op::MatMul>())
    return {Normal, 0.01};
  const Shape& weights = product.operands[1]->shape();
  const int64_t fanOut = elementCount(weights) / weights[1];
  return {Normal, std::sqrt(2.0 / static_cast<double>(fanOut))};
}

Distribution distributionOf(const Value* value, Initialisation scheme) {
  while (!value->users.empty() && value->users[0]->isView())
    value = value->users[0]->result();
  constexpr Distribution zero{Constant, 0}, one{Constant, 1}, embedding{Normal, 0.02};
  if (value->users.empty())
    return zero;
  const Node& user = *value->users[0];
  if (isProduct(user))
    return weightsOf(user, scheme);
  if (user.is<op::BatchNorm>())
    return value == user.operands[1] || value == user.operands[4] ? one : zero;
  if (user.is(ScalarOp::Mul)) {
    const std::vector<Node*>& next = user.result()->users;
    const bool isLeak = next.size() == 1 && next[0]->is(ScalarOp::Select);
    return isLeak ? Distribution{Constant, 0.25} : one;
  }
  if (!user.is(ScalarOp::Add))
    return embedding;
  const Node& other = *user.operands[user.operands[0] == value ? 1 : 0]->producer;
  const bool isDrawn = isProduct(other) && scheme == Initialisation::PyTorch;
  return isDrawn ? Distribution{Uniform, boundOf(other)} : zero;
}

} // namespace

void initialise(Module& module, const std::set<std::string>& states, uint64_t seed,
                Initialisation scheme) {
  for (const Node* node : module.main().nodesOf<op::Read>())
    if (const auto& [name, type] = *node->as<op::Read>(); states.contains(name))
      module.states.at(name).initial = {
          draw(type, distributionOf(node->result(), scheme), dsl::seedOf(seed, name))};
}

} // namespace graft
