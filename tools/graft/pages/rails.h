#pragma once

#include "tools/graft/pages/page.h"

#include <set>

namespace graft {

struct RailNode {
  size_t row;
  std::set<size_t> operands; ///< Earlier nodes.
  const char* kind;          ///< A class of the style.
};

/// Draws a graph whose nodes each have a row, in rising order. A result runs down a lane of its own
/// to its last reader, so the width depends on how many are alive at once, and not on the length.
View railsView(const std::vector<RailNode>& nodes, size_t rows);

} // namespace graft
