#include "tools/graft/pages/rails.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace graft {
namespace {

/// Each node takes the lowest lane that is free once it has read its operands.
std::vector<size_t> assignLanes(const std::vector<RailNode>& nodes,
                                const std::vector<size_t>& lastReaders) {
  std::vector<size_t> lanes, takenUntil;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const auto isFree = [&](size_t reader) { return reader <= node; };
    const size_t lane = std::ranges::find_if(takenUntil, isFree) - takenUntil.begin();
    takenUntil.resize(std::max(takenUntil.size(), lane + 1));
    takenUntil[lane] = lastReaders[node];
    lanes.push_back(lane);
  }
  return lanes;
}

} // namespace

View railsView(const std::vector<RailNode>& nodes, size_t rows) {
  std::vector<size_t> lastReaders(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node)
    for (const size_t operand : nodes[node].operands)
      lastReaders[operand] = node;
  const std::vector<size_t> lanes = assignLanes(nodes, lastReaders);

  // One unit is a lane across and a row down.
  std::string edges;
  std::map<std::string, std::string> dotsByKind;
  size_t width = 1;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const size_t lane = lanes[node], row = nodes[node].row;
    width = std::max(width, lane + 1);
    dotsByKind[nodes[node].kind] += fmt::format("M{} {}h0", lane, row);
    if (lastReaders[node] > node)
      edges += fmt::format("M{} {}V{}", lane, row, nodes[lastReaders[node]].row - 1);
    for (const size_t operand : nodes[node].operands)
      edges +=
          fmt::format("M{0} {1}C{0} {1}.8 {2} {1}.3 {2} {3}", lanes[operand], row - 1, lane, row);
  }
  View dots;
  for (const auto& [kind, path] : dotsByKind)
    dots.push_back({{"kind", kind}, {"path", path}});
  return {{"lanes", width}, {"rows", rows}, {"edges", edges}, {"dots", dots}};
}

} // namespace graft
