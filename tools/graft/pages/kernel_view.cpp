#include "tools/graft/pages/kernel_view.h"

#include "tools/graft/pages/axis.h"
#include "tools/graft/pages/quantities.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

namespace graft {
namespace {

using Kernel = ModelView::Kernel;

std::string duration(double seconds) { return quantity(seconds, "s"); }

std::string percent(double part, double whole, int decimals) {
  return whole > 0 ? fmt::format("{:.{}f}%", 100 * part / whole, decimals) : "-";
}

double total(const ModelView& model, auto measure) {
  double sum = 0;
  for (const Kernel& kernel : model.kernels)
    sum += static_cast<double>(std::invoke(measure, kernel));
  return sum;
}

/// For each kernel, the first layer of the weightiest kind that it computes some of.
std::vector<ModelView::Layer> chiefLayers(const ModelView& model) {
  std::vector<ModelView::Layer> chiefs(model.kernels.size());
  for (const ModelView::Layer& layer : model.layers)
    for (const size_t kernel : layer.kernels)
      if (chiefs[kernel].name.empty() || layer.kind > chiefs[kernel].kind)
        chiefs[kernel] = layer;
  return chiefs;
}

/// Slowest first, or in their order if none was timed.
View rowViews(const ModelView& model) {
  std::vector<size_t> order(model.kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return -model.kernels[index].seconds; });
  const std::vector<ModelView::Layer> layers = chiefLayers(model);
  const double seconds = total(model, &Kernel::seconds);
  View rows;
  for (const size_t index : order) {
    const Kernel& kernel = model.kernels[index];
    rows.push_back(
        {{"number", index + 1},
         {"summary", kernel.summary},
         {"layer", layers[index].name},
         {"multiplyAdds", quantity(static_cast<double>(kernel.multiplyAdds))},
         {"weights", byteCount(kernel.weightBytes)},
         {"tensors", byteCount(kernel.tensorBytes)},
         {"time", duration(kernel.seconds)},
         {"share", percent(kernel.seconds, seconds, 1)},
         {"floor", duration(kernel.floor())},
         {"bound", kernel.memoryFloor > kernel.arithmeticFloor ? "memory" : "arithmetic"},
         {"ofTime", percent(kernel.floor(), kernel.seconds, 0)}});
  }
  return rows;
}

/// A bar's unit is a kernel across, and a hundredth of the chart up.
View chartView(const ModelView& model) {
  double highest = 0;
  for (const Kernel& kernel : model.kernels)
    highest = std::max({highest, kernel.seconds, kernel.floor()});
  if (highest == 0)
    return {};
  const auto count = static_cast<double>(model.kernels.size());
  const Axis across{0.5, count + 0.5, 0, 100}, height{0, highest, 0, 100}, up{0, highest, 100, 0};
  View bars;
  for (const Kernel& kernel : model.kernels)
    bars.push_back({{"number", bars.size() + 1},
                    {"summary", kernel.summary},
                    {"time", duration(kernel.seconds)},
                    {"floor", duration(kernel.floor())},
                    {"timeHeight", height.place(kernel.seconds)},
                    {"floorHeight", height.place(kernel.floor())}});
  return {{"bars", bars},
          {"levels", up.ticks(tickStep(highest), duration)},
          {"columns", across.ticks(std::max(tickStep(count), 1.0),
                                   [](double number) { return fmt::format("#{}", number); })}};
}

View timingView(const ModelView& model, const ModelView::Timing& timing) {
  return {{"latency", duration(timing.seconds)},
          {"runs", timing.runs},
          {"variant", timing.variant},
          {"threads", fmt::format("{} thread{}", timing.threads, timing.threads > 1 ? "s" : "")},
          {"totalFloor", duration(total(model, &Kernel::floor))},
          {"totalOfTime", percent(total(model, &Kernel::floor), total(model, &Kernel::seconds), 0)},
          {"multiplyAddRate", quantity(timing.multiplyAddRate)},
          {"readingRate", model.weightBytes > 0 ? quantity(timing.readingRate, "B") : ""},
          {"chart", chartView(model)}};
}

} // namespace

View kernelsView(const ModelView& model) {
  return {{"kernelCount", model.kernels.size()},
          {"totalMultiplyAdds", quantity(total(model, &Kernel::multiplyAdds))},
          {"kernels", rowViews(model)},
          {"timed", model.timing ? timingView(model, *model.timing) : View()}};
}

} // namespace graft
