#include "codegen/stages/affine.h"

namespace graft {

Affine Affine::variable(size_t number) {
  Affine result;
  result.terms_ = {{number, 1}};
  return result;
}

int64_t Affine::factorOf(size_t variable) const {
  const auto found = std::ranges::find(terms_, variable, &Term::variable);
  return found == terms_.end() ? 0 : found->factor;
}

Affine Affine::operator+(const Affine& other) const {
  Affine sum = *this;
  sum.constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto place = std::ranges::lower_bound(sum.terms_, term.variable, {}, &Term::variable);
    if (place == sum.terms_.end() || place->variable != term.variable)
      sum.terms_.insert(place, term);
    else if (place->factor == -term.factor)
      sum.terms_.erase(place);
    else
      place->factor += term.factor;
  }
  return sum;
}

Affine Affine::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Affine product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_)
    term.factor *= factor;
  return product;
}

Affine Affine::substitute(const std::vector<Affine>& values) const {
  Affine result = constant_;
  for (const Term& term : terms_)
    result += values[term.variable] * term.factor;
  return result;
}

} // namespace graft
