#include "frontend/onnx/export.h"
#include "frontend/onnx/import.h"
#include "frontend/rebatch.h"
#include "frontend/top_k.h"
#include "runtime/files.h"
#include "test/unit/frontend/refusal.h"
#include "test/unit/frontend/small_models.h"

namespace graft::dsl {
namespace {

const Shape oneSample{1, 4, 3, 2};

/// Each treats axis 0 in another way that a graph for one sample can.
const std::map<std::string, Body> bodies = {
    {"Convolution",
     [](const Scope& root, const Tensor& x) {
       return flatten(batchNorm(root / "norm", conv(root, pad(x, 2, 1, 2, 0.5), {.channels = 2})));
     }},
    {"WideWindow",
     [](const Scope&, const Tensor& x) {
       return averagePool(
           x, {.kernel = {2, 2}, .window = {.pads = {2, 0, 0, 0}}, .countPadding = true});
     }},
    {"SqueezedAway",
     [](const Scope& root, const Tensor& x) {
       const Tensor vector = softmax(reshape(x, {-1}), 0);
       return linear(root, vector * reshape(largest(vector, {0}), {}), {.features = 5});
     }},
    {"TokensFirst",
     [](const Scope&, const Tensor& x) {
       const Tensor tokens = permute(flatten(x, 2), {2, 0, 1});
       const Tensor heads = transpose(reshape(tokens, {6, 2, 2}), 0, 1);
       return matmul(softmax(matmul(heads, transpose(heads))), heads);
     }},
    {"ClassToken",
     [](const Scope& root, const Tensor& x) {
       const Tensor token = root.parameter("token", {1, 1, 6}, Init::within(1));
       return concat({token, flatten(x, 2)}, 1) +
              root.parameter("positions", {5, 6}, Init::within(1));
     }},
    {"Rows",
     [](const Scope& root, const Tensor& x) {
       const Tensor rows = reshape(x, {4, 6}), other = root.constant(noise({4, 6}));
       const Tensor stacked = concat({slice(rows, 0, 3, 2, -2), other, rows + other}, 0);
       return concat({matmul(transpose(stacked), stacked), matmul(transpose(other), rows)}, 1);
     }},
    {"Indexing",
     [](const Scope& root, const Tensor& x) {
       const Tensor flat = flatten(x), best = topPositions(flat, 1, 3);
       const Tensor table = root.parameter("table", {24, 2}, Init::within(1));
       const Tensor fixed = root.constant(Array::fromIntegers(DType::I32, {1, 3}, {7, 0, 7}));
       const Tensor spread =
           scatterAt(root.constant(noise({1, 24})), 1, best, gatherAt(flat, 1, fixed));
       return concat({flatten(gather(table, 0, best)), gatherAt(flat, 1, best), spread,
                      reshape(gather(reshape(x, {24}), 0, reshape(best, {3})), {1, 3})},
                     1);
     }},
    {"Broadcasts",
     [](const Scope&, const Tensor& x) {
       return broadcast(x, {2, 4, 3, 2}) * reshape(sum(x, {0, 1}), {3, 2});
     }},
};

class Rebatch : public testing::TestWithParam<std::string> {
protected:
  void expectSampleBySample(const Module& batched) const {
    const Array samples = noise({3, 4, 3, 2}), results = resultOf(batched, samples);
    for (int64_t sample = 0; sample < 3; ++sample) {
      const Array alone = resultOf(model, samples.strided(oneSample, rowMajorStrides(oneSample),
                                                          sample * elementCount(oneSample)));
      const Array together =
          results.strided(alone.shape(), rowMajorStrides(alone.shape()), sample * alone.size());
      EXPECT_LT(relativeError(together, alone), 1e-5);
    }
  }

  Module model = modelOf(oneSample, bodies.at(GetParam()));
};

TEST_P(Rebatch, TreatsEachSampleAsItWasAlone) {
  Module batched = model;
  batched.main() = rebatch(model.main(), 3);
  expectSampleBySample(batched);
}

TEST_P(Rebatch, CanBeRepeatedAndExported) {
  Module batched = model;
  batched.main() = rebatch(model.main(), 2);
  const TemporaryFolder folder;
  exportOnnx(batched, folder.path() / "model.onnx", OnnxForm::Trainable);
  expectSampleBySample(importOnnx(folder.path() / "model.onnx", {{"batch", 3}}));
}

INSTANTIATE_TEST_SUITE_P(Each, Rebatch, testing::ValuesIn([] {
                           std::vector<std::string> names;
                           for (const auto& [name, body] : bodies)
                             names.push_back(name);
                           return names;
                         }()),
                         [](const auto& each) { return each.param; });

TEST(Rebatching, RefusesANodeThatMixesSamples) {
  const auto rebatched = [](const Body& body) { rebatch(modelOf({2, 3}, body).main(), 4); };
  EXPECT_REFUSAL(rebatched([](const Scope& root, const Tensor& x) {
                   return x - sum(x.in(root / "centre"), {0});
                 }),
                 "reduce 'centre' could mix the 2 samples");
  EXPECT_REFUSAL(rebatched([](const Scope&, const Tensor& x) { return reshape(x, {3, 2}); }),
                 "reshape could mix");
  EXPECT_REFUSAL(rebatched([](const Scope& root, const Tensor& x) {
                   return x + root.constant(noise({2, 3}));
                 }),
                 "add could mix");
}

} // namespace
} // namespace graft::dsl
