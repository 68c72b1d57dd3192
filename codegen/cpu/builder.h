#pragma once

#include "codegen/stages/affine.h"

#include <Halide.h>

#include <functional>
#include <map>

namespace graft::cpu {

namespace ir = Halide::Internal;
using Halide::Expr;

inline Expr int32(int64_t value) { return ir::make_const(Halide::Int(32), value); }

/// Builds a Halide statement in the order that it runs. Indices are Affine over the builder's own
/// variables, whose ranges it knows, so borders and tails are settled before Halide sees them.
class Builder {
public:
  using Body = std::function<void()>;
  using Key = std::pair<Affine, Ints>;

  /// Returns everything that `body` emits. Its names end with it.
  ir::Stmt collect(const Body& body);
  void emit(ir::Stmt statement);
  void scope(const Body& body) { emit(collect(body)); }
  void when(const Expr& condition, const Body& then, const Body& otherwise = {});

  /// From `first` up to `end`, both of which lie in or just past `range`.
  void loop(const Expr& first, const Expr& end, Interval range,
            const std::function<void(const Affine&)>& body);
  /// From zero. A single pass is not a loop.
  void loop(int64_t count, const std::function<void(const Affine&)>& body);

  /// Computes a value here, once.
  Expr let(const Expr& value);
  /// The same for an integer that indices will use.
  Affine variable(const Expr& value, Interval range);
  /// What `compute` gave for this key in an enclosing scope, or else gives now.
  Expr remember(const Key& key, const std::function<Expr()>& compute);
  /// The quotient and remainder of an index that is not negative.
  std::pair<Affine, Affine> divide(const Affine& index, int64_t divisor);

  Expr expr(const Affine& index);
  Interval rangeOf(const Affine& index) const;
  std::string freshName(std::string_view prefix);

private:
  struct Line {
    std::string name; ///< Of a let, if this is not a statement.
    Expr value;
    ir::Stmt statement;
  };
  struct Scope {
    std::vector<Line> lines;
    std::map<Key, Expr> values;
    std::map<Key, std::pair<Affine, Affine>> divisions;
  };
  struct Variable {
    Expr value;
    Interval range;
  };

  std::vector<Scope> scopes_;
  std::vector<Variable> variables_;
  int names_ = 0;
};

} // namespace graft::cpu
