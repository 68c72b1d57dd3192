#include "compiler/interpreter.h"
#include "frontend/layers.h"
#include "test/unit/frontend/refusal.h"

namespace graft::dsl {
namespace {

using testing::DoubleNear, testing::ElementsAre, testing::Pointwise;

class Dsl : public testing::Test {
protected:
  Tensor numbers(const Shape& shape, const std::vector<double>& values) const {
    return root.constant(Array::fromReals(DType::F32, shape, values));
  }

  std::vector<double> valuesOf(const Tensor& tensor) {
    root.output("y", tensor);
    const Module module = builder.finish();
    return Interpreter(module).run(module.main(), {})[0].reals();
  }

  Builder builder;
  Scope root = builder.entry();
};

std::map<std::string, State> statesOf(uint64_t seed, const std::vector<std::string>& names) {
  Builder builder(seed);
  const Scope root = builder.entry();
  for (const std::string& name : names)
    (root / "layer").parameter(name, {8}, Init::within(1));
  return builder.finish().states;
}

TEST(Seeding, DependsOnTheSeedAndTheNameAlone) {
  const auto states = statesOf(1, {"a", "b"});
  const op::Constant& a = states.at("layer.a").initial;
  EXPECT_EQ(a, statesOf(1, {"c", "b", "a"}).at("layer.a").initial);
  EXPECT_NE(a.value, states.at("layer.b").initial.value);
  EXPECT_NE(a.value, statesOf(2, {"a"}).at("layer.a").initial.value);
}

TEST_F(Dsl, CentredRowsSumToZero) {
  const Tensor weights = root.parameter("w", {2, 50}, {.low = 0, .high = 1, .centred = true});
  EXPECT_THAT(valuesOf(sum(weights, {1})), Pointwise(DoubleNear(1e-6), {0, 0}));
}

TEST_F(Dsl, EntriesShareState) {
  const Tensor total = root.state("total", {}, Init::all(5), DType::I64);
  assign(total, total + root.input("step", {}, DType::I64));
  const Scope reader = builder.entry("read");
  reader.output("twice", 2 * reader.state("total", {}, Init::all(0), DType::I64));
  const Module module = builder.finish();

  Interpreter interpreter(module);
  interpreter.run(module.main(), {Array::filled(DType::I64, {}, 3)});
  EXPECT_THAT(interpreter.run(module.entries.back().graph, {})[0].integers(), ElementsAre(16));
}

TEST_F(Dsl, NodesAreNamedByTheScopeOfTheirLastOperand) {
  const Tensor x = root.input("x", {1, 4, 5, 5});
  const Tensor y = x + relu(conv(root / "block" / 2, x, {.channels = 4, .kernel = 3}));
  EXPECT_EQ(y.value()->producer->describe(), "add 'block.2'");
}

TEST_F(Dsl, NumbersTakeTheTensorsType) {
  const Tensor y = root.input("x", {3}, DType::F16) * 0.5;
  EXPECT_EQ(toString(y.value()->producer->operands[1]->type), "f16[]");
}

TEST_F(Dsl, LayersKeepTheElementTypeAndAnyRank) {
  const Tensor x = root.input("x", {2, 4, 9}, DType::F64);
  const Tensor y = conv(root / "conv", x, {.channels = 6, .kernel = 3, .stride = 2, .groups = 2});
  const Tensor z = linear(root / "linear", batchNorm(root / "norm", y), {.features = 7});
  EXPECT_EQ(toString(z.value()->type), "f64[2,6,7]");
}

TEST_F(Dsl, LayerNormStandardisesTheLastAxis) {
  EXPECT_THAT(valuesOf(layerNorm(root / "norm", numbers({2, 2}, {1, 3, 30, 10}))),
              Pointwise(DoubleNear(1e-4), {-1, 1, 1, -1}));
}

TEST_F(Dsl, AHalfPrecisionMeanOutlivesItsSum) {
  const Tensor x = root.constant(Array::filled(DType::F16, {4}, 32768));
  EXPECT_THAT(valuesOf(mean(x, {0})), ElementsAre(32768));
}

TEST_F(Dsl, AnAverageCountsPaddingButNotTheOverhang) {
  const Pool pool{{3}, {.strides = {2}, .pads = {1, 0}}, true, true};
  EXPECT_THAT(valuesOf(averagePool(numbers({1, 1, 5}, {3, 6, 9, 12, 18}), pool)),
              Pointwise(DoubleNear(1e-5), {3, 9, 15}));
}

TEST_F(Dsl, ReflectionRepeatsPastTheFarEnd) {
  EXPECT_THAT(valuesOf(pad(numbers({3}, {1, 2, 3}), 0, 4, 1, Border::Reflect)),
              ElementsAre(1, 2, 3, 2, 1, 2, 3, 2));
}

TEST_F(Dsl, EvenlySpacedIndicesAreOneSlice) {
  const Tensor y = gather(root.input("x", {9}), 0, {-1, 5, 2});
  EXPECT_EQ(y.value()->producer->op, Op(op::Slice{0, 8, 3, -3}));
}

TEST_F(Dsl, ShufflesAndRepeatsAreViews) {
  const Tensor x = root.input("x", {6});
  for (const Ints& indices : {Ints{0, 2, 4, 1, 3, 5}, {0, 0, 1, 1, 2, 2}, {1, 2, 1, 2}})
    EXPECT_EQ(throughViews(gather(x, 0, indices).value()), x.value()) << toString(indices);
}

TEST_F(Dsl, RefusalsNameTheScope) {
  const Scope scope = root / "head";
  const Tensor x = root.input("x", {2, 3}).in(scope);
  EXPECT_REFUSAL(matmul(x, x), "matmul 'head'");
  EXPECT_REFUSAL(softmax(x, -3), "in 'head' has no axis -3");
  EXPECT_REFUSAL(reshape(x, {4, -1}), "in 'head' to");
  EXPECT_REFUSAL(reshape(x, {-1, -1}), "in 'head' to");
  EXPECT_REFUSAL(conv(scope, x, {.channels = 2}), "in 'head' has no spatial axes");
  EXPECT_REFUSAL(cast(x, DType::I32) * 0.5, "in 'head' cannot be combined with the number 0.5");
  EXPECT_REFUSAL(assign(x, x), "which is no state");
  EXPECT_REFUSAL(x + builder.entry("other").input("x", {2, 3}), "belongs to another entry");
}

TEST_F(Dsl, OneNameIsOneTensor) {
  root.parameter("w", {2}, {});
  EXPECT_REFUSAL(root.parameter("w", {3}, {}), "'w' is used both as f32[2] and as f32[3]");
  EXPECT_REFUSAL(root.state("w", {2}, {}), "'w' is used both as a parameter and");
}

} // namespace
} // namespace graft::dsl
