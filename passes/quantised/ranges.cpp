#include "passes/quantised/ranges.h"

#include "compiler/node_facts.h"

#include <algorithm>
#include <cmath>

namespace graft::quantised {
namespace {

/// For what is all zeros.
constexpr double smallestStep = 1e-12;

double stepFor(double low, double high, int64_t zero) {
  const auto side = [](double reach, int64_t levels) {
    return reach <= 0 ? 0 : reach / static_cast<double>(levels);
  };
  return std::max({side(-low, zero), side(high, UINT8_MAX - zero), smallestStep});
}

/// The one that leaves the channels the most levels.
int64_t bestZero(const Observed& observed) {
  const auto waste = [&](int64_t zero) {
    double sum = 0;
    for (size_t c = 0; c < observed.low.size(); ++c)
      sum += std::log(stepFor(observed.low[c], observed.high[c], zero));
    return sum;
  };
  std::pair best(waste(0), int64_t{0});
  for (int64_t zero = 1; zero <= UINT8_MAX; ++zero)
    best = std::min(best, {waste(zero), zero});
  return best.second;
}

/// For each position in a layer's window, the share of the results for which it misses the padding.
std::vector<double> sharesInside(const Node& layer) {
  const auto* conv = layer.as<op::Conv>();
  if (conv == nullptr)
    return {1};
  const Shape &x = layer.operands[0]->shape(), &w = layer.operands[1]->shape(),
              &y = layer.result()->shape();
  std::vector<double> shares;
  forEachIndex({w.begin() + 2, w.end()}, [&](const Ints& tap) {
    double& share = shares.emplace_back(1);
    for (size_t axis = 0; axis < tap.size(); ++axis) {
      const op::Window& window = conv->window;
      const auto inside = std::ranges::count_if(firstAxes(y[axis + 2]), [&](int64_t position) {
        const int64_t at = position * window.stride(axis) + tap[axis] * window.dilation(axis) -
                           window.padBefore(axis);
        return at >= 0 && at < x[axis + 2];
      });
      share *= static_cast<double>(inside) / static_cast<double>(y[axis + 2]);
    }
  });
  return shares;
}

} // namespace

Levels unsignedLevels(const Observed& observed) {
  Levels levels{.zero = bestZero(observed)};
  for (size_t c = 0; c < observed.low.size(); ++c)
    levels.steps.push_back(stepFor(observed.low[c], observed.high[c], levels.zero));
  // The fewer values a channel has shown, the likelier it is to pass them.
  const double seen = observed.independentValues, headroom = 1 + 1 / std::sqrt(seen);
  const double least = std::ranges::max(levels.steps) * std::clamp(32 / seen, 1.0 / 64, 1.0);
  for (double& step : levels.steps)
    step = std::max(step, least) * headroom;
  return levels;
}

Levels symmetricLevels(const Observed& observed) {
  return {{std::max({-observed.low[0], observed.high[0], smallestStep}) / INT8_MAX}, 0};
}

RoundedWeights roundWeights(const Node& layer, const std::vector<double>& shares,
                            const std::vector<double>& means) {
  const auto* conv = layer.as<op::Conv>();
  const Shape& shape = layer.operands[1]->shape();
  const std::vector<double> inside = sharesInside(layer);
  const int64_t outputs = conv != nullptr ? shape[0] : shape.back(), taps = std::ssize(inside),
                terms = fanInOf(layer);
  std::vector<double> weights = layer.operands[1]->constant()->reals(), scales, bias;
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t firstInput = conv != nullptr ? output / (outputs / conv->groups) * shape[1] : 0;
    const auto at = [&](int64_t term) -> double& {
      return weights[conv != nullptr ? output * terms + term : term * outputs + output];
    };
    double scale = smallestStep, error = 0;
    for (int64_t term = 0; term < terms; ++term)
      scale = std::max(scale, std::abs(at(term) *= shares[firstInput + term / taps]) / INT8_MAX);
    for (int64_t term = 0; term < terms; ++term) {
      const int64_t input = firstInput + term / taps;
      error += (at(term) - std::nearbyint(at(term) / scale) * scale) * means[input] /
               shares[input] * inside[term % taps];
    }
    scales.push_back(scale);
    bias.push_back(error);
  }
  const auto along = [&](size_t axesAfter, const std::vector<double>& values) {
    Shape list(conv != nullptr ? axesAfter + 1 : 1, 1);
    list[0] = outputs;
    return Array::fromReals(DType::F32, list, values);
  };
  return {Array::fromReals(DType::F32, shape, weights), along(shape.size() - 1, scales),
          along(shape.size() - 2, bias)};
}

} // namespace graft::quantised
