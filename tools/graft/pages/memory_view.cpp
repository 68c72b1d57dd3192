#include "tools/graft/pages/memory_view.h"

#include "tools/graft/pages/axis.h"
#include "tools/graft/pages/quantities.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace graft {
namespace {

using Block = ModelView::Block;

std::vector<int64_t> bytesAliveByStep(const ModelView& model) {
  std::vector<int64_t> alive(model.kernels.back().firstStep + model.kernels.back().stepCount);
  for (const Block& block : model.blocks)
    for (int64_t step = block.firstStep; step <= block.lastStep; ++step)
      alive.at(step) += block.bytes;
  return alive;
}

View peakView(const ModelView& model, const std::vector<int64_t>& alive) {
  const size_t step = std::ranges::max_element(alive) - alive.begin();
  const auto kernel = std::ranges::find_if(model.kernels, [&](const ModelView::Kernel& each) {
    return step < each.firstStep + each.stepCount;
  });
  return {{"bytes", byteCount(alive[step])},
          {"step", step + 1},
          {"number", kernel - model.kernels.begin() + 1}};
}

/// The plot's unit is a step across, counted from 1, and a thousandth of the arena up.
View chartView(const ModelView& model) {
  int64_t end = 0, unshared = 0;
  for (const Block& block : model.blocks) {
    end = std::max(end, block.offset + block.bytes);
    unshared += block.bytes;
  }
  if (end == 0)
    return {};
  const auto top = static_cast<double>(end);
  const auto height = [&](int64_t bytes) {
    return fmt::format("{:.2f}", 1000 * static_cast<double>(bytes) / top);
  };
  View blocks;
  for (const Block& block : model.blocks)
    blocks.push_back({{"first", block.firstStep + 1},
                      {"last", block.lastStep + 1},
                      {"width", block.lastStep + 1 - block.firstStep},
                      {"y", height(block.offset)},
                      {"height", height(block.bytes)},
                      {"bytes", byteCount(block.bytes)},
                      {"number", block.writer + 1},
                      {"kind", block.writer == block.lastUser ? "temporary" : "passed"}});
  const std::vector<int64_t> alive = bytesAliveByStep(model);
  std::string outline = "M1 0";
  for (const int64_t bytes : alive)
    outline += fmt::format("V{}h1", height(bytes));
  const auto steps = static_cast<double>(alive.size());
  const Axis across{0.5, steps + 0.5, 0, 100}, up{0, top, 100, 0};
  return {{"steps", alive.size()},
          {"blockCount", blocks.size()},
          {"blocks", blocks},
          {"outline", outline + "V0"},
          {"peak", peakView(model, alive)},
          {"unshared", byteCount(unshared)},
          {"planned", byteCount(end)},
          {"levels", up.ticks(std::max(tickStep(top), 1.0),
                              [](double bytes) { return quantity(bytes, "B"); })},
          {"columns", across.ticks(std::max(tickStep(steps), 1.0),
                                   [](double step) { return fmt::to_string(step); })}};
}

} // namespace

View memoryView(const ModelView& model) {
  return {{"arena", byteCount(model.arenaBytes)},
          {"weights", byteCount(model.weightBytes)},
          {"scratch", byteCount(model.scratchBytes)},
          {"states", model.stateBytes > 0 ? byteCount(model.stateBytes) : ""},
          {"arguments", byteCount(model.argumentBytes)},
          {"plan", chartView(model)}};
}

} // namespace graft
