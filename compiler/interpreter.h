#pragma once

#include "compiler/graph.h"

#include <functional>

// The reference: slow, obvious, and accumulating in double. It is never a back end.

namespace graft {

/// The results of a node that is neither an input, an output nor a state access.
Arrays evaluate(const Node& node, const Arrays& operands);

class Interpreter {
public:
  using Observer = std::function<void(const Value&, const Array&)>;

  /// Starts from the module's initial state.
  explicit Interpreter(const Module& module);

  /// Runs one of the module's entries and keeps its state writes. `observe` sees each value.
  Arrays run(const Graph& entry, const Arrays& inputs, const Observer& observe = {});

private:
  std::map<std::string, Array> states_;
};

} // namespace graft
