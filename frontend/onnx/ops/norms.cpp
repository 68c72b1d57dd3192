#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>

namespace graft::onnx {
namespace {

double epsilonOf(Call& call) { return call.real("epsilon", 1e-5F); }

/// The data in the type that `stash_type` asks for, or a wider one.
Tensor stashed(Call& call) {
  const Tensor x = call.input(0);
  return call.elementType("stash_type", DType::F32) == DType::F64 ? cast(x, DType::F64) : x;
}

Tensor variance(const Tensor& x, const Ints& axes) {
  const Tensor deviations = x - mean(x, axes);
  return mean(deviations * deviations, axes);
}

/// With the statistics of the batch, and the running ones moved towards those.
Tensors trainingBatchNorm(Call& call, const Tensors& inputs) {
  const Tensor x = widened(inputs[0]);
  Ints axes = axesFrom(x, 2);
  axes.push_back(0);
  const auto moved = [&](size_t index, const Tensor& statistic) {
    const double momentum = call.real("momentum", 0.9F);
    const Tensor running =
        perChannel(widened(inputs[index]), x) * momentum + statistic * (1 - momentum);
    return cast(reshape(running, {x.size(1)}), call.input(index).dtype());
  };
  const Tensor y = cast(standardise(x, axes, epsilonOf(call)), inputs[0].dtype());
  return {addBias(y * perChannel(inputs[1], y), inputs[2]), moved(3, mean(x, axes)),
          moved(4, variance(x, axes))};
}

Results importBatchNormalization(Call& call) {
  // Before opset 14, asking for the statistics is what turns training on.
  if (call.opset() < 14 && call.hasOutput(1))
    fail("training mode is not supported before opset 14; export the model in evaluation mode");
  call.ignore("momentum");
  const Tensor x = call.input(0);
  Tensors inputs{x, call.input(1), call.input(2), call.input(3), call.input(4)};
  // The statistics may be of a wider type than the data.
  const DType widest = std::ranges::max(inputs, {}, [](const Tensor& each) {
                         return byteWidth(each.dtype());
                       }).dtype();
  for (Tensor& input : inputs)
    input = cast(input, widest);
  if (x.rank() == 1)
    inputs[0] = unsqueeze(inputs[0], {1});
  // Statistics for each position make each position a channel.
  if (call.opset() < 9 && !call.flag("spatial", true))
    for (size_t index = 0; index < inputs.size(); ++index)
      inputs[index] = flatten(inputs[index], index == 0 ? 1 : 0);
  call.ignore("spatial");
  Tensors results = call.flag("training_mode")
                        ? trainingBatchNorm(call, inputs)
                        : Tensors{call.scope().apply(op::BatchNorm{epsilonOf(call)}, inputs)};
  results[0] = cast(reshape(results[0], x.shape()), x.dtype());
  return results;
}

Ints trailingAxes(Call& call) {
  const Tensor x = call.input(0);
  return axesFrom(x, x.axis(call.integer("axis", -1)));
}

Results importLayerNormalization(Call& call) {
  const Tensor x = stashed(call);
  const Ints axes = trailingAxes(call);
  Tensor y =
      cast(standardise(x, axes, epsilonOf(call)), call.input(0).dtype()) * within(x, call.input(1));
  if (call.hasInput(2))
    y = y + within(x, call.input(2));
  if (!call.hasOutput(1) && !call.hasOutput(2))
    return y;
  const DType stash = call.elementType("stash_type", DType::F32);
  const Tensor wide = widened(x);
  return Tensors{y, cast(mean(wide, axes), stash),
                 cast(1 / sqrt(variance(wide, axes) + epsilonOf(call)), stash)};
}

Results importRmsNormalization(Call& call) {
  const Tensor x = widened(stashed(call)), scale = within(x, call.input(1));
  const Tensor y = x * (1 / sqrt(mean(x * x, trailingAxes(call)) + epsilonOf(call)));
  return cast(cast(y, call.input(0).dtype()), scale.dtype()) * scale;
}

Tensor scaleAndShiftChannels(Call& call, const Tensor& x) {
  return addBias(x * perChannel(call.input(1), x), call.input(2));
}

/// With a scale and a bias for each group or for each channel.
Tensor normaliseGroups(Call& call, const Tensor& x, int64_t groups) {
  const Tensor map = x.rank() > 2 ? x : unsqueeze(x, {2});
  const Tensor y = cast(standardiseGroups(map, groups, epsilonOf(call)), call.input(0).dtype());
  const auto forEachChannel = [&](const Tensor& values) {
    const int64_t count = elementCount(values.shape());
    if (values.rank() != 1 || (count != groups && count != x.size(1)))
      fail("its scale and bias need {} values, not {}", groups, toString(values.shape()));
    return perChannel(flatten(broadcast(unsqueeze(values, {1}), {count, x.size(1) / count}), 0), y);
  };
  return reshape(y * forEachChannel(call.input(1)) + forEachChannel(call.input(2)), x.shape());
}

Results importInstanceNormalization(Call& call) {
  const Tensor x = call.input(0);
  // PyTorch writes a group norm as this, between two reshapes.
  if (const Node& last = *x.value()->producer; last.is<op::Reshape>() && x.rank() == 3)
    if (const Tensor map(x.scope(), last.operands[0]);
        map.rank() > 3 && elementCount(x.shape()) > 0 && map.size(0) == x.size(0) &&
        map.size(1) % x.size(1) == 0)
      return reshape(normaliseGroups(call, map, x.size(1)), x.shape());
  if (x.rank() > 3 && elementCount(x.shape()) > 0)
    return normaliseGroups(call, x, x.size(1));
  return scaleAndShiftChannels(call, standardise(x, axesFrom(x, 2), epsilonOf(call)));
}

Results importGroupNormalization(Call& call) {
  const Tensor x = stashed(call);
  const auto groups = call.required<int64_t>("num_groups");
  if (groups < 1 || x.size(1) % groups != 0)
    fail("{} channels do not make {} groups", x.size(1), groups);
  if (elementCount(x.shape()) > 0)
    return normaliseGroups(call, x, groups);
  call.ignore("epsilon");
  return call.allInputs()[0];
}

Results importMeanVarianceNormalization(Call& call) {
  const double epsilon = call.opset() < 29 ? 1e-9 : call.real("epsilon", 1e-9F);
  const Tensor x = widened(call.input(0));
  Ints axes = call.find<Ints>("axes").value_or(Ints{0, 2, 3});
  if (axes.empty())
    axes = firstAxes(x.rank());
  return cast((x - mean(x, axes)) / (sqrt(variance(x, axes)) + epsilon), call.input(0).dtype());
}

Results importLpNormalization(Call& call) {
  const Tensor x = widened(call.input(0));
  const int64_t order = call.integer("p", 2);
  if (order != 1 && order != 2)
    fail("p is {}, but must be 1 or 2", order);
  const Tensor total = sum(magnitudeToThe(x, order), {call.integer("axis", -1)});
  return cast(x / root(where(equal(total, 0), 1, total), order), call.input(0).dtype());
}

Results importLrn(Call& call) {
  const Tensor x = widened(call.input(0));
  const auto size = call.required<int64_t>("size");
  if (size < 1)
    fail("its size is {}, but must be positive", size);
  const int64_t channels = x.size(1), before = std::min((size - 1) / 2, channels),
                after = std::min(size / 2, channels);
  checkUnrolledSteps(before + after);
  const Tensor squares = pad(x * x, 1, before, after);
  Tensor total = slice(squares, 1, 0, channels);
  for (int64_t offset = 1; offset <= before + after; ++offset)
    total = total + slice(squares, 1, offset, channels);
  const Tensor base =
      total * (call.real("alpha", 1e-4F) / static_cast<double>(size)) + call.real("bias", 1);
  // The usual exponent needs only square roots, which are far quicker than a power.
  const double beta = call.real("beta", 0.75);
  return cast(x / (beta == 0.75 ? sqrt(base) * sqrt(sqrt(base)) : pow(base, beta)),
              call.input(0).dtype());
}

} // namespace

OpTable normOps() {
  return {
      {"BatchNormalization", importBatchNormalization},
      {"GroupNormalization", importGroupNormalization},
      {"InstanceNormalization", importInstanceNormalization},
      {"LRN", importLrn},
      {"LayerNormalization", importLayerNormalization},
      {"LpNormalization", importLpNormalization},
      {"MeanVarianceNormalization", importMeanVarianceNormalization},
      {"RMSNormalization", importRmsNormalization},
  };
}

} // namespace graft::onnx
