#pragma once

#include "compiler/type.h"

#include <algorithm>
#include <utility>

namespace graft {

constexpr int64_t floorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Both ends are included.
struct Interval {
  int64_t low, high;

  bool within(int64_t extent) const { return low >= 0 && high < extent; }
  bool outside(int64_t extent) const { return high < 0 || low >= extent; }
};

/// A constant plus a multiple of each of some numbered variables.
class Affine {
public:
  struct Term {
    size_t variable;
    int64_t factor;
    auto operator<=>(const Term&) const = default;
  };

  Affine(int64_t constant = 0) : constant_(constant) {}
  static Affine variable(size_t number);

  int64_t constant() const { return constant_; }
  /// By rising variable. No factor is zero.
  const std::vector<Term>& terms() const { return terms_; }
  bool isConstant() const { return terms_.empty(); }
  int64_t factorOf(size_t variable) const;

  Affine operator+(const Affine& other) const;
  Affine operator-(const Affine& other) const { return *this + other * -1; }
  Affine operator*(int64_t factor) const;
  Affine& operator+=(const Affine& other) { return *this = *this + other; }

  /// With `values[i]` in the place of variable i.
  Affine substitute(const std::vector<Affine>& values) const;

  /// `rangeOf(variable)` gives an Interval.
  template <typename RangeOf>
  Interval range(RangeOf rangeOf) const {
    Interval sum{constant_, constant_};
    for (const Term& term : terms_) {
      const Interval values = rangeOf(term.variable);
      sum.low += std::min(term.factor * values.low, term.factor * values.high);
      sum.high += std::max(term.factor * values.low, term.factor * values.high);
    }
    return sum;
  }

  auto operator<=>(const Affine&) const = default;

private:
  std::vector<Term> terms_;
  int64_t constant_;
};

using Index = std::vector<Affine>;

} // namespace graft
