#include "compiler/limits.h"
#include "frontend/arranging.h"
#include "frontend/onnx/call.h"

#include <algorithm>

namespace graft::onnx {
namespace {

/// How often each n-gram of `pool` ([count, n]) is in each row of `x`, with up to `skips` between.
Tensor countGrams(const Tensor& x, const Tensor& pool, int64_t skips) {
  const int64_t length = pool.size(1), rows = x.size(0);
  Tensor counts = filled(x.scope(), DType::F32, {rows, pool.size(0)}, 0);
  const int64_t widest = length == 1 ? 1 : std::min(skips, x.size(1)) + 1;
  checkUnrolledSteps(widest * length);
  for (int64_t gap = 1; gap <= widest && (length - 1) * gap < x.size(1); ++gap) {
    Tensor matches = filled(x.scope(), DType::Bool, {}, 1);
    for (int64_t item = 0; item < length; ++item) {
      const Tensor items = slice(x, 1, item * gap, x.size(1) - (length - 1) * gap);
      matches = logicalAnd(matches, equal(unsqueeze(items, {2}), elementAt(pool, 1, item)));
    }
    counts = counts + squeeze(sum(cast(matches, DType::F32), {1}), {1});
  }
  return counts;
}

/// [rows, n-grams], in the order of the pool.
Tensor countPool(Call& call, const Tensor& x) {
  const auto pool = call.findUnbounded<Ints>("pool_int64s").value_or(Ints{});
  const auto shortest = call.required<int64_t>("min_gram_length"),
             longest = call.required<int64_t>("max_gram_length");
  const auto skips = call.required<int64_t>("max_skip_count");
  if (skips < 0)
    fail("its max_skip_count is {}, but must not be negative", skips);
  auto starts = call.required<Ints>("ngram_counts");
  starts.push_back(std::ssize(pool));
  const Tensor items =
      call.scope().constant(Array::fromIntegers(DType::I64, {std::ssize(pool)}, pool));
  if (starts[0] != 0 || !std::ranges::is_sorted(starts))
    fail("its ngram_counts do not divide the pool");
  Tensors counts;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const Tensor grams = reshape(
        slice(items, 0, starts[length - 1], starts[length] - starts[length - 1]), {-1, length});
    counts.push_back(length >= shortest && length <= longest
                         ? countGrams(x, grams, skips)
                         : filled(call.scope(), DType::F32, {x.size(0), grams.size(0)}, 0));
  }
  return concat(counts, 1);
}

Results importTfIdfVectorizer(Call& call) {
  const bool isOneRow = call.input(0).rank() == 1;
  Tensor y = countPool(
      call, cast(isOneRow ? unsqueeze(call.input(0), {0}) : call.inputOfRank(0, 2), DType::I64));
  const int64_t grams = y.size(1);
  const std::string_view mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF")
    y = min(y, 1);
  const auto weights = call.find<std::vector<double>>("weights");
  const auto columns = call.required<Ints>("ngram_indexes");
  if (columns.empty() || std::ssize(columns) != grams || (weights && std::ssize(*weights) != grams))
    fail("it needs an index, and perhaps a weight, for each of its {} n-grams", grams);
  if (weights && mode != "TF")
    y = y * call.scope().constant(Array::fromReals(DType::F32, {grams}, *weights));
  // A column that no n-gram has takes one of zeros, which is added after the rest.
  Ints sources(computedElementCount({std::min(std::ranges::max(columns), maxElements) + 1}), grams);
  for (int64_t gram = 0; gram < grams; ++gram)
    if (columns[gram] < 0 || std::exchange(sources[columns[gram]], gram) != grams)
      fail("its index {} is negative or repeated", columns[gram]);
  y = resample(pad(y, 1, 0, 1), {firstAxes(y.size(0)), sources});
  return isOneRow ? squeeze(y, {0}) : y;
}

} // namespace

OpTable ngramOps() { return {{"TfIdfVectorizer", importTfIdfVectorizer}}; }

} // namespace graft::onnx
