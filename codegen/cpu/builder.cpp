#include "codegen/cpu/builder.h"

#include <numeric>
#include <ranges>

namespace graft::cpu {

ir::Stmt Builder::collect(const Body& body) {
  scopes_.emplace_back();
  body();
  const std::vector<Line> lines = std::move(scopes_.back().lines);
  scopes_.pop_back();
  ir::Stmt rest;
  for (const Line& line : std::views::reverse(lines))
    if (line.statement.defined())
      rest = rest.defined() ? ir::Block::make(line.statement, rest) : line.statement;
    else if (rest.defined())
      rest = ir::LetStmt::make(line.name, line.value, rest);
  return rest.defined() ? rest : ir::Evaluate::make(0);
}

void Builder::emit(ir::Stmt statement) {
  scopes_.back().lines.push_back({.statement = std::move(statement)});
}

void Builder::when(const Expr& condition, const Body& then, const Body& otherwise) {
  const ir::Stmt first = collect(then);
  emit(ir::IfThenElse::make(condition, first, otherwise ? collect(otherwise) : ir::Stmt()));
}

void Builder::loop(const Expr& first, const Expr& end, Interval range,
                   const std::function<void(const Affine&)>& body) {
  const std::string name = freshName("i");
  const Affine counter = variable(ir::Variable::make(Halide::Int(32), name), range);
  emit(ir::For::make(name, first, end - first, ir::ForType::Serial, Halide::Partition::Never,
                     Halide::DeviceAPI::None, collect([&] { body(counter); })));
}

void Builder::loop(int64_t count, const std::function<void(const Affine&)>& body) {
  if (count == 1)
    scope([&] { body(0); });
  else if (count > 1)
    loop(int32(0), int32(count), {0, count - 1}, body);
}

Expr Builder::let(const Expr& value) {
  if (value.as<ir::Variable>() != nullptr)
    return value;
  const std::string name = freshName("v");
  scopes_.back().lines.push_back({name, value});
  return ir::Variable::make(value.type(), name);
}

Affine Builder::variable(const Expr& value, Interval range) {
  if (range.low == range.high)
    return range.low;
  variables_.push_back({let(value), range});
  return Affine::variable(variables_.size() - 1);
}

Expr Builder::remember(const Key& key, const std::function<Expr()>& compute) {
  for (const Scope& scope : scopes_)
    if (const auto found = scope.values.find(key); found != scope.values.end())
      return found->second;
  const Expr value = let(compute());
  return scopes_.back().values[key] = value;
}

std::pair<Affine, Affine> Builder::divide(const Affine& index, int64_t divisor) {
  Affine quotient, rest = index.constant();
  int64_t alignment = divisor;
  for (const Affine::Term& term : index.terms())
    if (term.factor % divisor == 0) {
      quotient += Affine::variable(term.variable) * (term.factor / divisor);
    } else {
      rest += Affine::variable(term.variable) * term.factor;
      alignment = std::gcd(alignment, term.factor);
    }
  const Interval range = rangeOf(rest);
  if (const int64_t whole = ir::div_imp(range.low, divisor);
      whole == ir::div_imp(range.high, divisor))
    return {quotient + whole, rest - whole * divisor};

  // Neighbours that cannot straddle a multiple of the divisor share one division at run time, and
  // so stay a known distance apart.
  const int64_t offset = ir::mod_imp(index.constant(), alignment);
  const Key key{index - offset, {divisor}};
  for (const Scope& scope : scopes_)
    if (const auto found = scope.divisions.find(key); found != scope.divisions.end())
      return {found->second.first, found->second.second + offset};
  const Expr dividend = Halide::cast<uint32_t>(expr(key.first));
  const Expr unsignedDivisor = ir::make_const(Halide::UInt(32), divisor);
  const Expr whole = let(Halide::cast<int32_t>(dividend / unsignedDivisor));
  const auto& result = scopes_.back().divisions[key] = {
      variable(whole, {0, std::max<int64_t>(rangeOf(index).high / divisor, 0)}),
      variable(expr(key.first) - whole * int32(divisor), {0, divisor - alignment})};
  return {result.first, result.second + offset};
}

Expr Builder::expr(const Affine& index) {
  if (index.isConstant())
    return int32(index.constant());
  const Expr varying = remember({index - index.constant(), {}}, [&] {
    Expr sum;
    for (const Affine::Term& term : index.terms()) {
      Expr part = variables_[term.variable].value;
      if (term.factor != 1)
        part = ir::Mul::make(part, int32(term.factor));
      sum = sum.defined() ? ir::Add::make(sum, part) : part;
    }
    return sum;
  });
  return index.constant() == 0 ? varying : ir::Add::make(varying, int32(index.constant()));
}

Interval Builder::rangeOf(const Affine& index) const {
  return index.range([&](size_t variable) { return variables_[variable].range; });
}

std::string Builder::freshName(std::string_view prefix) {
  return std::string(prefix) + std::to_string(names_++);
}

} // namespace graft::cpu
