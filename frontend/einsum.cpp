#include "frontend/einsum.h"

#include "frontend/reductions.h"
#include "runtime/error.h"

#include <algorithm>
#include <cctype>

namespace graft::dsl {
namespace {

/// A character for each axis. Those of an ellipsis count down to 1, so they line up from the end.
using Labels = std::string;
constexpr std::string_view ellipsis = "...";

struct Term {
  Tensor tensor;
  Labels labels;

  Ints axesOf(const Labels& chosen) const {
    Ints axes;
    for (const char label : chosen)
      axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  Shape sizesOf(const Labels& chosen) const { return permuted(tensor.shape(), axesOf(chosen)); }
  Tensor ordered(const Labels& order) const { return permute(tensor, axesOf(order)); }
};

bool has(const Labels& labels, char label) { return labels.contains(label); }
bool isLetter(char label) { return std::isalpha(static_cast<unsigned char>(label)) != 0; }

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

Labels unnamedLabels(int64_t count) {
  Labels labels;
  for (; count > 0; --count)
    labels += static_cast<char>(count);
  return labels;
}

Labels parseLabels(const std::string& text, const Labels& unnamed) {
  const size_t dots = text.find(ellipsis);
  Labels labels = text;
  if (dots != Labels::npos)
    labels.erase(dots, ellipsis.size());
  if (!std::ranges::all_of(labels, isLetter))
    fail("'{}' in the equation is not letters with at most one ellipsis", text);
  return dots == Labels::npos ? labels : labels.insert(dots, unnamed);
}

std::vector<Term> parseTerms(const std::string& text, const Tensors& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands))
    fail("'{}' does not have a term for each of {} operands", text, operands.size());
  std::vector<Term> terms;
  size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::string own = text.substr(start, text.find(',', start) - start);
    start += own.size() + 1;
    const int64_t unnamed = operand.rank() - std::ranges::count_if(own, isLetter);
    terms.push_back({operand, parseLabels(own, unnamedLabels(unnamed))});
    if (std::ssize(terms.back().labels) != operand.rank())
      fail("'{}' in the equation does not suit {}", own, toString(operand.shape()));
  }
  return terms;
}

/// Leaves each label once, by taking diagonals.
Term diagonal(Term term) {
  for (const char label : Labels(term.labels))
    while (term.labels.find(label) != term.labels.rfind(label)) {
      const size_t first = term.labels.find(label), last = term.labels.rfind(label);
      const int64_t size = term.tensor.shape()[first];
      if (term.tensor.shape()[last] != size)
        fail("'{}' names axes of different sizes in {}", label, toString(term.tensor.shape()));
      Ints order = firstAxes(term.labels.size());
      for (const size_t axis : {last, first}) {
        std::rotate(&order[axis], &order[axis] + 1, order.data() + order.size());
        term.labels.erase(axis, 1);
      }
      term = {slice(flatten(permute(term.tensor, order), -2), -1, 0, size, size + 1),
              term.labels + label};
    }
  return term;
}

/// Sums over the other labels.
Term keeping(const Term& term, const Labels& kept) {
  const Ints axes = term.axesOf(without(term.labels, kept));
  return {squeeze(sum(term.tensor, axes), axes), among(term.labels, kept)};
}

/// Sums over the labels that both have and that are not `needed` later.
Term multiply(const Term& a, const Term& b, const Labels& needed) {
  const Labels shared = among(a.labels, b.labels);
  const Labels batch = among(shared, needed), inner = without(shared, needed);
  const Labels rows = without(a.labels, shared), columns = without(b.labels, shared);
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    Shape shape = term.sizesOf(batch);
    shape.insert(shape.end(),
                 {elementCount(term.sizesOf(down)), elementCount(term.sizesOf(across))});
    return reshape(term.ordered(batch + down + across), shape);
  };
  Shape shape = a.sizesOf(batch + rows);
  std::ranges::copy(b.sizesOf(columns), std::back_inserter(shape));
  const Tensor left = matrices(a, rows, inner), right = matrices(b, inner, columns);
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape),
          batch + rows + columns};
}

/// Without an arrow, the ellipsis and then the letters that appear once, in the order of ASCII.
Labels resultLabels(const std::string& equation, size_t arrow,
                    const std::map<char, int64_t>& sizes) {
  Labels unnamed, once, all;
  for (const auto& [label, size] : sizes) {
    all += label;
    if (!isLetter(label))
      unnamed.insert(0, 1, label);
    else if (std::ranges::count(equation, label) == 1)
      once += label;
  }
  if (arrow == std::string::npos)
    return unnamed + once;
  Labels labels = parseLabels(equation.substr(arrow + 2), unnamed);
  for (const char label : labels)
    if (!has(all, label) || std::ranges::count(labels, label) > 1)
      fail("the result's '{}' is repeated, or is in no operand", label);
  return labels;
}

} // namespace

Tensor einsum(std::string equation, const Tensors& operands) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Term> terms = parseTerms(equation.substr(0, arrow), operands);
  std::map<char, int64_t> sizes;
  std::map<char, const Term*> lastUses;
  for (Term& term : terms) {
    term = diagonal(term);
    // An axis of size 1 broadcasts, which is the same as not having it.
    Labels longer;
    for (const char label : term.labels) {
      const Shape own = term.sizesOf({label});
      int64_t& size = sizes.try_emplace(label, 1).first->second;
      size = broadcastShapes({size}, own)[0];
      lastUses[label] = &term;
      longer.append(own[0] == 1 ? 0 : 1, label);
    }
    term = {reshape(term.tensor, term.sizesOf(longer)), longer};
  }
  const Labels wanted = resultLabels(equation, arrow, sizes);

  Term product = terms[0];
  for (const Term& next : std::span(terms).subspan(1)) {
    Labels needed = wanted;
    for (const auto& [label, lastUse] : lastUses)
      needed.append(lastUse > &next ? 1 : 0, label);
    product = multiply(keeping(product, needed + next.labels),
                       keeping(next, needed + product.labels), needed);
  }
  product = keeping(product, wanted);
  Shape shape;
  for (const char label : wanted)
    shape.push_back(sizes.at(label));
  return reshape(product.ordered(among(wanted, product.labels)), shape);
}

} // namespace graft::dsl
