// Every op case of the lit tests, and random graphs, against finite differences.

#include "compiler/text.h"
#include "compiler/trial.h"
#include "passes/pipeline.h"
#include "runtime/files.h"
#include "test/unit/codegen/random_graph.h"

#include <gtest/gtest.h>

#include <numeric>

namespace graft {
namespace {

double innerProduct(const Array& a, const Array& b) {
  const std::vector<double> left = a.reals(), right = b.reals();
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// A graph in double precision, whose real tensors are all inputs, with one output: a random sum of
/// the original's.
struct Function {
  Module module;
  Arrays point;
  Value* loss = nullptr;

  explicit Function(const Graph& original) {
    Graph& graph = module.entries.emplace_back("run").graph;
    const Arrays inputs = randomCalls({.entries = {{"run", original}}}, 0)[0].inputs;
    auto input = inputs.begin();
    ValueMap map;
    loss = graph.add(op::Constant{Array::filled(DType::F64, {}, 0)});
    for (const Node& node : original.nodes()) {
      Values operands;
      for (const Value* operand : node.operands)
        operands.push_back(map.at(operand));
      if (node.is<op::Output>()) {
        addToLoss(operands[0]);
      } else if (node.is<op::Input, op::Constant>()) {
        const Array value = widened(node.is<op::Input>() ? *input++ : *node.result()->constant());
        map[node.result()] = node.is<op::Constant>() && value.size() < 2
                                 ? graph.add(op::Constant{value})
                                 : addInput(value);
      } else {
        const bool toReal = node.is<op::Cast>() && isFloat(node.result()->type.dtype);
        map[node.result()] = graph.add(toReal ? op::Cast{DType::F64} : node.op, operands);
        // These have no gradient, and moving their operands a little changes nothing.
        if (node.is(ScalarOp::Floor) || !isFloat(node.result()->type.dtype))
          map[node.result()] = graph.add(op::StopGradient{}, {map[node.result()]});
      }
    }
    graph.addNode(op::Output{"loss"}, {loss});
  }

  static Array widened(const Array& value) {
    return isFloat(value.dtype()) ? Array::fromReals(DType::F64, value.shape(), value.reals())
                                  : value;
  }

  Value* addInput(const Array& value) {
    point.push_back(value);
    return module.main().add(op::Input{std::to_string(point.size()), value.type()});
  }

  void addToLoss(Value* output) {
    if (!isFloat(output->type.dtype))
      return;
    Graph& graph = module.main();
    const Array weights = Array::random(DType::F64, output->shape(), graph.nodes().size(), -1, 1);
    Value* terms = graph.add(op::Scalar{ScalarOp::Mul}, {output, graph.add(op::Constant{weights})});
    Value* sum =
        graph.add(op::Reduce{op::Combiner::Sum, firstAxes(output->shape().size())}, {terms});
    loss = graph.add(op::Scalar{ScalarOp::Add}, {loss, graph.add(op::Reshape{{}}, {sum})});
  }

  double at(size_t input, const Array& direction, double distance) const {
    std::vector<double> moved = point[input].reals();
    const std::vector<double> steps = direction.reals();
    for (size_t i = 0; i < moved.size(); ++i)
      moved[i] += distance * steps[i];
    Arrays inputs = point;
    inputs[input] = Array::fromReals(DType::F64, direction.shape(), moved);
    return Interpreter(module).run(module.main(), inputs)[0].reals()[0];
  }
};

void expectGradientsMatchDifferences(const Graph& original) {
  const Function function(original);
  Module backward = function.module;
  Graph& graph = backward.main();
  std::vector<size_t> reals;
  const std::vector<const Node*> inputs = graph.inputs();
  Value* loss = graph.outputs()[0]->operands[0];
  for (size_t i = 0; i < inputs.size(); ++i)
    if (isFloat(inputs[i]->result()->type.dtype)) {
      reals.push_back(i);
      graph.addNode(op::Output{std::to_string(i)},
                    {graph.add(op::Gradient{}, {loss, inputs[i]->result()})});
    }
  runPass("autodiff", backward);
  const Arrays results = Interpreter(backward).run(backward.main(), function.point);

  constexpr double step = 1e-7;
  for (size_t i = 0; i < reals.size(); ++i) {
    const Array direction = Array::random(DType::F64, results[i + 1].shape(), 99 + i, -1, 1);
    const double slope =
        (function.at(reals[i], direction, step) - function.at(reals[i], direction, -step)) /
        (2 * step);
    EXPECT_NEAR(innerProduct(results[i + 1], direction), slope, 1e-5 * (1 + std::abs(slope)))
        << "for tensor " << reals[i];
  }
}

using OpCases = testing::TestWithParam<std::string>;

TEST_P(OpCases, PassFiniteDifferences) {
  const Module module = parseModule(readBytes(GRAFT_OP_CASES "/" + GetParam() + ".graft"));
  for (const Entry& entry : module.entries) {
    SCOPED_TRACE(entry.name);
    expectGradientsMatchDifferences(entry.graph);
  }
}

INSTANTIATE_TEST_SUITE_P(Autodiff, OpCases,
                         testing::Values("convolutions", "gradients", "indexing", "matmuls",
                                         "moments", "reductions", "scalars", "views"),
                         [](const auto& info) { return info.param; });

TEST(Autodiff, RandomGraphsPassFiniteDifferences) {
  for (uint64_t seed = 1; seed < 120; seed += 2) {
    SCOPED_TRACE(seed);
    expectGradientsMatchDifferences(randomModule(seed).main());
  }
}

} // namespace
} // namespace graft
