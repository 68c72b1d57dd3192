#pragma once

#include "codegen/stages/stage.h"
#include "compiler/graph.h"

namespace graft {

using BufferMap = std::unordered_map<const Value*, size_t>;

/// Appends to an expression what gives a region's values, back to those that are stored.
class ExpressionReader {
public:
  /// Only `computing` is worked out although it is stored.
  ExpressionReader(Expression& expression, const BufferMap& bufferOf,
                   const Value* computing = nullptr)
      : expression_(expression), bufferOf_(bufferOf), computing_(computing) {}

  /// The operation that gives `value` at `index`.
  size_t read(const Value* value, const Index& index);
  /// The element of a stored tensor, or of a view of one, that a gather takes for `index`.
  Access lookUp(const Value* table, int64_t axis, const Value* positions, const Index& index);

private:
  size_t append(Operation operation);
  size_t clamp(size_t position, int64_t extent);

  Expression& expression_;
  const BufferMap& bufferOf_;
  const Value* computing_;
  std::map<std::pair<const Value*, Index>, size_t> seen_;
};

} // namespace graft
