#include "tools/graft/pages/graph_view.h"

#include "tools/graft/pages/quantities.h"
#include "tools/graft/pages/rails.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

namespace graft {
namespace {

using Layer = ModelView::Layer;
using Kind = Layer::Kind;

const char* classOf(Kind kind) {
  constexpr std::array names = {"view", "elementwise", "other", "product", "ends", "ends"};
  return names.at(static_cast<size_t>(kind));
}

/// A line may break between these.
std::vector<std::string> partsOf(const std::string& summary) {
  std::vector<std::string> parts(1);
  for (const char letter : summary) {
    if (letter == '+')
      parts.emplace_back();
    parts.back() += letter;
  }
  return parts;
}

/// For each layer, the last kernel that it can lie beside and still be above its readers' own.
std::vector<size_t> latestKernels(const ModelView& model) {
  std::vector<size_t> latest(model.layers.size(), model.kernels.size());
  for (size_t index = latest.size(); index-- > 0;) {
    const Layer& layer = model.layers[index];
    if (!layer.kernels.empty())
      latest[index] = std::min(latest[index], *layer.kernels.rbegin());
    for (const size_t operand : layer.operands)
      latest[operand] = std::min(latest[operand], latest[index]);
  }
  return latest;
}

/// The layers that are level with the inputs, with each kernel, and with the outputs. A layer goes
/// with the first of its kernels that lies between its operands and its readers, or else with its
/// last operand.
std::vector<std::vector<size_t>> bandsOf(const ModelView& model) {
  const std::vector<size_t> latest = latestKernels(model);
  std::vector<std::vector<size_t>> bands(model.kernels.size() + 2);
  std::vector<size_t> bandOf;
  for (const Layer& layer : model.layers) {
    size_t band = layer.kind == Kind::Output ? bands.size() - 1 : 0;
    for (const size_t operand : layer.operands)
      band = std::max(band, bandOf[operand]);
    if (const auto kernel = layer.kernels.lower_bound(std::max<size_t>(band, 1) - 1);
        kernel != layer.kernels.end() && *kernel <= latest[bandOf.size()])
      band = *kernel + 1;
    bands[band].push_back(bandOf.size());
    bandOf.push_back(band);
  }
  return bands;
}

class Drawing {
public:
  explicit Drawing(const ModelView& model) : model_(model) {}

  View draw() {
    const std::vector<std::vector<size_t>> layersByBand = bandsOf(model_);
    View bands;
    for (size_t band = 0; band < layersByBand.size(); ++band) {
      std::optional<size_t> kernel;
      if (band > 0 && band <= model_.kernels.size())
        kernel = band - 1;
      if (kernel || !layersByBand[band].empty())
        bands.push_back(addBand(layersByBand[band], kernel));
    }
    const auto isInner = [](const Layer& layer) { return layer.kind < Kind::Input; };
    return {{"layerCount", std::ranges::count_if(model_.layers, isInner)},
            {"bands", bands},
            {"before", railsView(before_, rows_)},
            {"after", railsView(after_, rows_)}};
  }

private:
  View addBand(const std::vector<size_t>& layers, std::optional<size_t> kernel) {
    View view = {{"kernel", kernel ? addKernel(*kernel, layers) : View()}, {"layers", {}}};
    for (const size_t layer : layers)
      view["layers"].push_back(addLayer(layer, kernel));
    rows_ += layers.empty() ? 1 : 0;
    view["span"] = std::max<size_t>(layers.size(), 1);
    return view;
  }

  View addKernel(size_t index, const std::vector<size_t>& layers) {
    const ModelView::Kernel& kernel = model_.kernels[index];
    Kind kind = kernel.multiplyAdds > 0 ? Kind::Product : Kind::Elementwise;
    for (const size_t layer : layers)
      if (model_.layers[layer].kind == Kind::Other)
        kind = std::max(kind, Kind::Other);
    RailNode node{rows_, {}, classOf(kind)};
    for (const size_t operand : kernel.operands)
      node.operands.insert(kernelAfter_.at(operand));
    for (const size_t input : kernel.inputs)
      node.operands.insert(inputAfter_.at(input));
    for (const size_t output : kernel.outputs)
      writerOf_[output].insert(after_.size());
    kernelAfter_.push_back(after_.size());
    after_.push_back(node);
    return {{"number", index + 1},
            {"summary", kernel.summary},
            {"parts", partsOf(kernel.summary)},
            {"kind", node.kind},
            {"fusions", kernel.fusions},
            {"time", model_.timing ? quantity(kernel.seconds, "s") : ""}};
  }

  View addLayer(size_t index, std::optional<size_t> beside) {
    const Layer& layer = model_.layers[index];
    RailNode node{rows_, {}, classOf(layer.kind)};
    if (layer.kind == Kind::Input)
      inputAfter_[index] = after_.size();
    if (layer.kind >= Kind::Input)
      after_.push_back({rows_, writerOf_[index], node.kind});
    for (const size_t operand : layer.operands)
      node.operands.insert(layerBefore_.at(operand));
    layerBefore_[index] = before_.size();
    before_.push_back(node);
    ++rows_;

    View kernels;
    if (layer.kernels.size() > 1 || (!layer.kernels.empty() && *layer.kernels.begin() != beside))
      for (const size_t kernel : layer.kernels)
        kernels.push_back(kernel + 1);
    return {
        {"id", index},
        {"name", layer.name},
        {"operations", layer.operations},
        {"type", layer.type},
        {"folded", layer.kernels.empty() && layer.kind > Kind::View && layer.kind < Kind::Input},
        {"elsewhere", kernels}};
  }

  const ModelView& model_;
  size_t rows_ = 0;
  std::vector<RailNode> before_, after_;
  /// Where each lies among those nodes.
  std::vector<size_t> kernelAfter_;
  std::map<size_t, size_t> layerBefore_, inputAfter_;
  std::map<size_t, std::set<size_t>> writerOf_;
};

/// A remark reads `FUSION declines OP 'LAYER': REASON`.
View remarkView(const std::string& remark, const ModelView& model) {
  const size_t quote = remark.find('\'');
  for (size_t index = 0; index < model.layers.size() && quote != std::string::npos; ++index) {
    const std::string& name = model.layers[index].name;
    if (const std::string quoted = fmt::format("'{}': ", name);
        remark.compare(quote, quoted.size(), quoted) == 0)
      return {{"fusion", remark.substr(0, remark.find(' '))},
              {"layer", {{"id", index}, {"name", name}}},
              {"reason", remark.substr(quote + quoted.size())}};
  }
  return {{"fusion", remark.substr(0, remark.find(' '))}, {"reason", remark}};
}

} // namespace

View graphView(const ModelView& model) { return Drawing(model).draw(); }

View remarkViews(const ModelView& model) {
  View views;
  for (const std::string& remark : model.remarks)
    views["remarks"].push_back(remarkView(remark, model));
  return views;
}

} // namespace graft
