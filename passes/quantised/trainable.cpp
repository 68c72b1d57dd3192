#include "passes/quantised/inserting.h"
#include "passes/term.h"

#include <fmt/core.h>

namespace graft::quantised {
namespace {

class Unfreezer {
public:
  explicit Unfreezer(Module& module) : module_(module), graph_(module.main()) {}

  void run() {
    for (auto position = graph_.nodes().begin(); position != graph_.nodes().end(); ++position) {
      Node& node = *position;
      Rewriter rewriter(graph_, position);
      if (node.is<op::Quantise>() && node.operands[0]->constant() != nullptr)
        unfreezeLevels(node, rewriter);
      else if (const bool isBias =
                   node.is(ScalarOp::Add) && node.operands[0]->producer->is<op::Conv, op::MatMul>();
               (isBias || node.is<op::Conv, op::MatMul>()) &&
               node.operands[1]->constant() != nullptr)
        Graph::setOperand(
            node, 1,
            parameter(node, isBias ? "bias" : "weight", *node.operands[1]->constant(), rewriter));
    }
    graph_.removeDeadNodes();
  }

private:
  /// Folding has made some channels' weights far larger than others'. As shares of their channel's
  /// largest, one learning rate suits them all.
  void unfreezeLevels(Node& quantise, Rewriter& rewriter) {
    const Array &weights = *quantise.operands[0]->constant(),
                &scales = *quantise.operands[1]->constant();
    std::vector<double> shares = weights.reals();
    const std::vector<double> steps = scales.broadcastTo(weights.shape()).reals();
    for (size_t i = 0; i < shares.size(); ++i)
      shares[i] /= steps[i] * INT8_MAX;
    const Term learnt = parameter(quantise, "weight",
                                  Array::fromReals(DType::F32, weights.shape(), shares), rewriter);
    Graph::setOperand(quantise, 0, learnt * (Term(rewriter, quantise.operands[1]) * INT8_MAX));
  }

  Term parameter(const Node& layer, std::string_view role, const Array& value, Rewriter& rewriter) {
    const std::string name = fmt::format("{}.{}.{}", layer.source.substr(0, layer.source.find('#')),
                                         module_.states.size(), role);
    module_.states[name] = {{value}, /*trainable=*/true};
    return {rewriter, rewriter.add(op::Read{name, value.type()}, {})};
  }

  Module& module_;
  Graph& graph_;
};

} // namespace

void makeTrainable(Module& module) { Unfreezer(module).run(); }

} // namespace graft::quantised
