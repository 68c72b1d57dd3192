#include "compiler/node_facts.h"
#include "passes/constants.h"
#include "passes/passes.h"
#include "passes/quantised/steps.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace graft::quantised {
namespace {

/// With more, a sum of products of differences of bytes could overflow.
constexpr int64_t mostTerms = INT32_MAX / (255 * 255);

/// A factor as `(levels - zero) * scale`. Null stands for a zero of 0, and a scale of 1.
struct Factor {
  Value *levels, *zero = nullptr, *scale = nullptr;
};

/// As QDQ spells it, or in `i32` as ConvInteger and the QLinear ops do.
Factor factorOf(Value* value) {
  const Node* node = value->producer;
  if (node->is<op::Dequantise>())
    return {node->operands[0], node->operands[2], node->operands[1]};
  Factor factor{value};
  if (value->type.dtype != DType::I32)
    return factor;
  if (node->is(ScalarOp::Sub) && node->operands[0]->shape() == value->shape()) {
    factor.zero = node->operands[1];
    node = node->operands[0]->producer;
  }
  return node->is<op::Cast>() ? Factor{node->operands[0], factor.zero} : Factor{value};
}

/// Weights as `i8`, less an offset for each channel. That is 0 unless they were not symmetric.
struct Weights {
  Array levels;
  Ints offsets, sums;
};

std::optional<Weights> weightsOf(const Factor& factor, int64_t channels, bool channelsFirst) {
  if (factor.levels->constant() == nullptr || isFloat(factor.levels->type.dtype) ||
      (factor.zero != nullptr && factor.zero->constant() == nullptr))
    return std::nullopt;
  const Shape& shape = factor.levels->shape();
  Ints levels = factor.levels->constant()->integers();
  if (factor.zero != nullptr)
    std::ranges::transform(levels, factor.zero->constant()->broadcastTo(shape).integers(),
                           levels.begin(), std::minus());
  const int64_t terms = std::ssize(levels) / channels;
  Weights weights{.offsets = Ints(channels), .sums = Ints(channels)};
  for (int64_t channel = 0; channel < channels; ++channel) {
    const auto at = [&](int64_t term) -> int64_t& {
      return levels[channelsFirst ? channel * terms + term : term * channels + channel];
    };
    int64_t low = INT8_MIN, high = INT8_MAX, &offset = weights.offsets[channel];
    for (int64_t term = 0; term < terms; ++term) {
      low = std::min(low, at(term));
      high = std::max(high, at(term));
    }
    offset = (high - INT8_MAX) + (low - INT8_MIN);
    for (int64_t term = 0; term < terms; ++term) {
      if (at(term) -= offset; at(term) < INT8_MIN || at(term) > INT8_MAX)
        return std::nullopt;
      weights.sums[channel] += at(term);
    }
  }
  weights.levels = Array::fromIntegers(DType::I8, shape, levels);
  return weights;
}

/// A convolution, or a matmul by one matrix, and where its channels are.
struct Layer {
  explicit Layer(const Node& node)
      : conv(node.as<op::Conv>()), shape(node.operands[1]->shape()),
        axis(conv != nullptr ? 0 : std::ssize(shape) - 1), channels(shape[axis]),
        terms(fanInOf(node)) {}

  /// From a value for each channel, one that broadcasts over the result.
  Term overResult(Term list) const {
    return list.along(conv != nullptr ? 1 : axis, std::ssize(shape));
  }
  /// Unlike a matmul with a matrix for each of its leading indices.
  bool sharesWeights() const { return elementCount(shape) == channels * terms; }

  bool variesOnlyByChannel(const Value* scale) const {
    return variesOnlyAlong(scale, axis, std::ssize(shape));
  }

  Op wide(int64_t fill) const {
    if (conv == nullptr)
      return op::MatMul{.wide = true};
    const bool pads = std::ranges::any_of(conv->window.pads, [](int64_t pad) { return pad > 0; });
    return op::Conv{conv->window, conv->groups, true, pads ? fill : 0};
  }

  const op::Conv* conv;
  Shape shape;
  int64_t axis, channels, terms;
};

/// Σ (x - z)(w + d) = Σ x w + d Σ x - z Σ (w + d), where the padding of x holds z.
Term integerSums(Term x, int64_t zero, const Weights& weights, const Layer& layer,
                 Rewriter& rewriter) {
  const auto perChannel = [&](const Ints& values) {
    return layer.overResult(
        {rewriter, rewriter.constant(Array::fromIntegers(DType::I32, {layer.channels}, values))});
  };
  Term sums = x.then(layer.wide(zero), {rewriter.constant(weights.levels)});
  if (std::ranges::count(weights.offsets, 0) < layer.channels) {
    Shape shape = layer.shape;
    if (layer.conv == nullptr || layer.conv->groups == 1)
      shape[layer.axis] = 1;
    sums =
        sums + x.then(layer.wide(zero), {rewriter.constant(Array::filled(DType::I8, shape, 1))}) *
                   perChannel(weights.offsets);
  }
  Ints corrections;
  for (int64_t channel = 0; channel < layer.channels; ++channel)
    corrections.push_back(-zero * (weights.sums[channel] + weights.offsets[channel] * layer.terms));
  return zero == 0 ? sums : sums + perChannel(corrections);
}

bool isLayer(const Node& node) {
  return node.is<op::Conv, op::MatMul>() && !node.isWide() && !isByte(node.result()->type.dtype) &&
         node.result()->type.elements() > 0;
}

struct Levels {
  Term values;
  int64_t zero;
};

/// Whether a factor is bytes with one zero point, which is known, and at most one scale.
bool isPerTensor(const Factor& factor) {
  const auto [lowest, highest] = levelsOf(factor.levels->type.dtype);
  const double zero = factor.zero != nullptr ? numberOf(factor.zero).value_or(HUGE_VAL) : 0;
  return isByte(factor.levels->type.dtype) && zero >= static_cast<double>(lowest) &&
         zero <= static_cast<double>(highest) &&
         (factor.scale == nullptr || factor.scale->type.elements() == 1);
}

Levels levelsAs(DType wanted, const Factor& factor, Rewriter& rewriter) {
  const DType dtype = factor.levels->type.dtype;
  const int64_t zero = factor.zero != nullptr ? factor.zero->constant()->integers()[0] : 0;
  return {{rewriter, dtype == wanted ? factor.levels : flipSign(rewriter, factor.levels)},
          zero - levelsOf(dtype).first + levelsOf(wanted).first};
}

/// For a matmul of two activations: Σ (a - y)(b - z) = Σ a b - y Σ (b - z) - z Σ a
template <DType Wanted>
Value* widenProduct(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::MatMul>() || !isLayer(node))
    return nullptr;
  const Factor first = factorOf(node.operands[0]), second = factorOf(node.operands[1]);
  const int64_t terms = fanInOf(node);
  if (!isPerTensor(first) || !isPerTensor(second) || terms > mostTerms ||
      (first.scale == nullptr) != (second.scale == nullptr))
    return nullptr;
  const auto [a, y] = levelsAs(Wanted, first, rewriter);
  const auto [b, z] = levelsAs(DType::I8, second, rewriter);
  const auto totals = [](Term levels, int64_t fromEnd) {
    return levels.then(op::Cast{DType::I32}).sum({levels.rank() - fromEnd});
  };
  Term sums = a.then(op::MatMul{.wide = true}, {b});
  if (y != 0)
    sums = sums + (totals(b, 2) - static_cast<double>(z * terms)) * static_cast<double>(-y);
  if (z != 0)
    sums = sums + totals(a, 1) * static_cast<double>(-z);
  if (first.scale == nullptr)
    return sums;
  return sums.then(op::Cast{DType::F32}) *
         (Term(rewriter, first.scale).reshape({}) * Term(rewriter, second.scale).reshape({}));
}

/// layer(dequantise(x), dequantise(w)) -> cast(wide layer(x, w) + correction) * scales
template <DType Wanted>
Value* widenLayer(const Node& node, Rewriter& rewriter) {
  if (!isLayer(node))
    return nullptr;
  const Factor x = factorOf(node.operands[0]), w = factorOf(node.operands[1]);
  const Layer layer(node);
  if (!isPerTensor(x) || layer.terms > mostTerms || !layer.sharesWeights() ||
      (x.scale != nullptr && (w.scale == nullptr || !layer.variesOnlyByChannel(w.scale))))
    return nullptr;
  const std::optional<Weights> weights = weightsOf(w, layer.channels, layer.conv != nullptr);
  if (!weights)
    return nullptr;
  const auto [levels, zero] = levelsAs(Wanted, x, rewriter);
  const Term sums = integerSums(levels, zero, *weights, layer, rewriter);
  if (x.scale == nullptr)
    return sums;
  return sums.then(op::Cast{DType::F32}) *
         (layer.overResult({rewriter, w.scale}) * Term(rewriter, x.scale).reshape({}));
}

} // namespace

bool hasIntegerLayers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    const auto levelsOf = [&](size_t i) { return factorOf(throughViews(node.operands[i])).levels; };
    return isLayer(node) && isByte(levelsOf(0)->type.dtype) &&
           (isByte(levelsOf(1)->type.dtype) ||
            (levelsOf(1)->type.dtype == DType::I32 && levelsOf(1)->constant() != nullptr));
  });
}

void multiplyInIntegers(Graph& graph, bool isSigned) {
  const std::array<Rule, 3> rules = {evaluateConstants,
                                     isSigned ? widenLayer<DType::I8> : widenLayer<DType::U8>,
                                     isSigned ? widenProduct<DType::I8> : widenProduct<DType::U8>};
  rewrite(graph, rules);
}

} // namespace graft::quantised
