#include "codegen/calibration/comparison.h"

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

struct Sums {
  double count = 0, values = 0, squares = 0, squaredErrors = 0;

  void add(const std::vector<double>& actual, const std::vector<double>& expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!std::isfinite(expected[i]))
        continue;
      count += 1;
      values += expected[i];
      squares += expected[i] * expected[i];
      squaredErrors += std::pow(actual[i] - expected[i], 2);
    }
  }

  /// An output that hardly varies is judged by its size.
  double relativeError() const {
    const double spread = std::max(squares - values * values / count, squares / 100);
    return squaredErrors == 0 ? 0 : std::sqrt(squaredErrors / spread);
  }
};

void countAgreement(const Array& actual, const Array& expected, Quantised& result) {
  const std::vector<double> got = actual.reals(), wanted = expected.reals();
  const int64_t classes = expected.shape()[1];
  const auto answerOf = [&](const std::vector<double>& scores, int64_t row) {
    const std::span own = std::span(scores).subspan(row * classes, classes);
    return std::ranges::max_element(own) - own.begin();
  };
  for (int64_t row = 0; row < expected.shape()[0]; ++row, ++result.rows)
    result.agreeing += answerOf(got, row) == answerOf(wanted, row) ? 1 : 0;
}

} // namespace

Comparison::Comparison(const Graph& graph, const std::vector<Arrays>& calls) : calls_(calls) {
  HostRun run(graph);
  for (const Arrays& inputs : calls)
    expected_.push_back(run(inputs));
}

Quantised Comparison::measure(HostRun& run, size_t count, const Arrays& extra) const {
  Quantised result;
  std::vector<Sums> sums(expected_[0].size());
  for (size_t call = 0; call < calls(); call += std::max<size_t>(calls() / count, 1)) {
    Arrays inputs = calls_[call];
    inputs.insert(inputs.end(), extra.begin(), extra.end());
    const Arrays actual = run(inputs), &expected = expected_[call];
    for (size_t output = 0; output < sums.size(); ++output)
      sums[output].add(actual[output].reals(), expected[output].reals());
    if (const Shape& shape = expected[0].shape();
        sums.size() == 1 && shape.size() == 2 && shape[1] > 1)
      countAgreement(actual[0], expected[0], result);
  }
  for (size_t output = 0; output < sums.size(); ++output)
    if (isFloat(expected_[0][output].dtype()))
      result.error = std::max(result.error, sums[output].relativeError());
  return result;
}

} // namespace graft
