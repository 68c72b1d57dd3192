#include "tools/graft/pages/charts.h"

#include "tools/graft/pages/axis.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

/// The plot within the template's view box.
constexpr double left = 48, right = 348, top = 10, bottom = 186;
constexpr size_t colours = 8;

struct Curve {
  const char *key, *name, *stroke;
};

struct Chart {
  const char* title;
  std::vector<Curve> curves;
  bool isFraction = false;
  bool isOfDistillation = false;
};

const std::vector<Chart> charts = {
    {"Accuracy",
     {{"validation_accuracy", "validation", "solid"}, {"accuracy", "training", "dashed"}},
     true},
    {"Loss", {{"validation_loss", "validation", "solid"}, {"label_loss", "training", "dashed"}}},
    {"Macro F1", {{"validation_macro_f1", "validation", "solid"}}, true},
    {"Learning rate", {{"learning_rate", "at the epoch's end", "solid"}}},
    {.title = "Category loss",
     .curves = {{"category_loss", "training", "dashed"}},
     .isOfDistillation = true},
    {.title = "Feature loss",
     .curves = {{"feature_loss", "training", "dashed"}},
     .isOfDistillation = true},
    {.title = "Relation loss",
     .curves = {{"relation_loss", "training", "dashed"}},
     .isOfDistillation = true}};

std::string asNumber(double value) { return fmt::format("{:g}", value); }
std::string asPercentage(double value) { return fmt::format("{:g}%", value * 100); }

struct Line {
  size_t run;
  const Curve& curve;
  std::vector<double> values;
};

/// Curves are never negative, and a value beyond this bound has no place on a chart.
bool isPlottable(double value) { return value >= 0 && value < 1e30; }

View lineView(const Line& line, const RunView& run, const Axis& x, const Axis& y) {
  std::string path;
  for (size_t index = 0; index < line.values.size(); ++index)
    if (isPlottable(line.values[index])) {
      // A segment starts with a step of no length, so that one epoch alone is a dot.
      const bool goesOn = index > 0 && isPlottable(line.values[index - 1]);
      path += fmt::format("{}{} {}{}", goesOn ? "L" : "M", x.place(static_cast<double>(index + 1)),
                          y.place(line.values[index]), goesOn ? "" : "h0");
    }
  View kept;
  if (const double value = line.values[run.keptEpoch - 1];
      isPlottable(value) && std::string_view(line.curve.key).starts_with("validation"))
    kept = {{"x", x.place(static_cast<double>(run.keptEpoch))}, {"y", y.place(value)}};
  return {{"colour", colourOf(line.run)},
          {"stroke", line.curve.stroke},
          {"path", path},
          {"kept", kept}};
}

View chartView(const Chart& chart, const std::vector<RunView>& runs) {
  std::vector<Line> lines;
  double low = INFINITY, high = 0, epochs = 2;
  for (size_t run = 0; run < runs.size(); ++run) {
    epochs = std::max(epochs, static_cast<double>(runs[run].epochs));
    if (!chart.isOfDistillation || runs[run].record.teacher)
      for (const Curve& curve : chart.curves)
        lines.push_back({run, curve, runs[run].curve(curve.key)});
  }
  for (const Line& line : lines)
    for (const double value : line.values)
      if (isPlottable(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
  if (low > high)
    return {};
  low = chart.isFraction ? std::min(low, std::max(high - 0.01, 0.0)) : 0;
  high = high - low > 1e-30 ? high : 1;
  const double step = tickStep(high - low);
  const Axis x{1, epochs, left, right};
  const Axis y{std::floor(low / step) * step, std::ceil(high / step - 1e-6) * step, bottom, top};

  View view = {{"title", chart.title},
               {"columns", x.ticks(std::max(tickStep(epochs - 1), 1.0), asNumber)},
               {"rows", y.ticks(step, chart.isFraction ? asPercentage : asNumber)}};
  for (const Curve& curve : chart.curves)
    view["legend"].push_back({{"name", curve.name}, {"stroke", curve.stroke}});
  for (const Line& line : lines)
    view["lines"].push_back(lineView(line, runs[line.run], x, y));
  return view;
}

} // namespace

size_t colourOf(size_t run) { return run % colours; }

View chartViews(const std::vector<RunView>& runs) {
  View views;
  for (const Chart& chart : charts)
    if (View view = chartView(chart, runs); !view.is_null())
      views.push_back(std::move(view));
  return views;
}

} // namespace graft
