#include "frontend/arranging.h"
#include "frontend/indexing.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

/// From the logarithms of probabilities, [N, C, ...].
Tensor lossOf(Call& call, const Tensor& logarithms) {
  const int64_t classes = logarithms.size(1);
  Shape shape = logarithms.shape();
  shape.erase(shape.begin() + 1);
  Tensor labels = unsqueeze(cast(call.inputOfShape(1, shape), DType::I64), {1});
  std::optional<Tensor> isIgnored;
  if (const auto ignored = call.findUnbounded<int64_t>("ignore_index")) {
    isIgnored =
        equal(labels, call.scope().constant(Array::fromIntegers(DType::I64, {}, {*ignored})));
    labels = where(*isIgnored, 0, labels);
  }
  const auto unlessIgnored = [&](const Tensor& x) {
    return isIgnored ? where(*isIgnored, 0, x) : x;
  };
  const Tensor positions = naturalPositionsOf(labels, classes);
  const Tensor weights =
      call.hasInput(2)
          ? gatherAt(alongAxis(widened(call.inputOfShape(2, {classes})), logarithms, 1), 1,
                     positions)
          : filled(call.scope(), logarithms.dtype(), labels.shape(), 1);
  const Tensor losses = unlessIgnored(-gatherAt(logarithms, 1, positions) * weights);

  const auto total = [](const Tensor& x) { return reshape(sum(x, axesFrom(x, 0)), {}); };
  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none")
    return squeeze(losses, {1});
  return reduction == "sum" ? total(losses) : total(losses) / total(unlessIgnored(weights));
}

Results importNegativeLogLikelihood(Call& call) {
  const Tensor x = call.input(0);
  return cast(lossOf(call, widened(x)), x.dtype());
}

Results importSoftmaxCrossEntropy(Call& call) {
  const Tensor x = call.input(0), logarithms = logSoftmax(widened(x), 1);
  return Tensors{cast(lossOf(call, logarithms), x.dtype()), cast(logarithms, x.dtype())};
}

} // namespace

OpTable lossOps() {
  return {
      {"NegativeLogLikelihoodLoss", importNegativeLogLikelihood},
      {"SoftmaxCrossEntropyLoss", importSoftmaxCrossEntropy},
  };
}

} // namespace graft::onnx
