#include "frontend/onnx/input_shapes.h"

#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace graft::onnx {
namespace {

constexpr const char* plainBatch = "batch";

/// Some exporters write a placeholder for every open size, equal or not.
bool isNameless(const std::string& declared) {
  return declared.empty() || declared == "?" || declared == "None";
}

bool isFormula(const std::string& symbol) {
  return symbol.find_first_of("+*/(") != std::string::npos;
}

bool soundsLikeBatch(std::string symbol) {
  std::ranges::transform(symbol, symbol.begin(), [](unsigned char c) { return std::tolower(c); });
  return symbol.contains(plainBatch);
}

struct Symbols {
  std::set<std::string> all, batches;
};

/// The batch is what the file calls so or, failing that, whatever only ever leads a shape.
Symbols findSymbols(const std::vector<Port>& ports) {
  Symbols symbols;
  std::set<std::string> trailing;
  bool namesBatch = false;
  for (const Port& port : ports)
    for (size_t axis = 0; axis < port.dimensions->size(); ++axis)
      if (const auto* declared = std::get_if<std::string>(&(*port.dimensions)[axis])) {
        const std::string symbol = symbolOf(port.name, axis, *declared);
        symbols.all.insert(symbol);
        if (axis > 0)
          trailing.insert(symbol);
        if (soundsLikeBatch(isNameless(*declared) && axis > 0 ? "" : symbol))
          symbols.batches.insert(symbol);
        namesBatch |= soundsLikeBatch(*declared);
      }
  if (!namesBatch)
    std::ranges::set_difference(symbols.all, trailing,
                                std::inserter(symbols.batches, symbols.batches.end()));
  std::erase_if(symbols.batches, isFormula);
  return symbols;
}

/// A size for every symbol.
Dims completeDims(Dims dims, const Symbols& symbols, const NoteSink& note) {
  if (dims.contains(plainBatch) && !symbols.all.contains(plainBatch) && !symbols.batches.empty()) {
    const int64_t batch = dims.extract(plainBatch).mapped();
    for (const std::string& symbol : symbols.batches)
      dims.emplace(symbol, batch);
  }
  checkDims(dims, symbols.all);
  std::vector<std::string> unsetFlags;
  for (const std::string& symbol : symbols.all)
    if (!dims.contains(symbol) && !symbols.batches.contains(symbol))
      unsetFlags.push_back(fmt::format("--dim {1}{0}=N{1}", symbol,
                                       isFormula(symbol) || symbol.contains(' ') ? "'" : ""));
  if (!unsetFlags.empty())
    fail("its inputs have symbolic dimensions; give their sizes with {}",
         fmt::join(unsetFlags, " "));
  for (const std::string& symbol : symbols.batches)
    if (dims.emplace(symbol, 1).second)
      note(fmt::format("the batch dimension '{0}' is taken as 1; --dim {0}=N sets it", symbol));
  return dims;
}

} // namespace

std::string symbolOf(const std::string& input, size_t axis, const std::string& declared) {
  if (!isNameless(declared))
    return declared;
  return axis == 0 ? plainBatch : fmt::format("{}_{}", input, axis);
}

std::vector<Port> callersPorts(const Model& model) {
  std::vector<Port> ports;
  for (const Port& port : model.inputs) {
    if (model.initialisers.contains(port.name))
      continue;
    if (!port.dtype)
      fail("input '{}' is not a tensor of a supported element type", port.name);
    if (!port.dimensions)
      fail("input '{}' declares no shape", port.name);
    ports.push_back(port);
  }
  return ports;
}

std::vector<op::Input> fixInputs(const Model& model, const Dims& dims, const NoteSink& note) {
  const std::vector<Port> ports = callersPorts(model);
  const Dims sizes = completeDims(dims, findSymbols(ports), note);
  std::vector<op::Input> inputs;
  for (const Port& port : ports) {
    Shape shape;
    for (const Dimension& dimension : *port.dimensions)
      shape.push_back(
          std::holds_alternative<int64_t>(dimension)
              ? get<int64_t>(dimension)
              : sizes.at(symbolOf(port.name, shape.size(), get<std::string>(dimension))));
    inputs.push_back({port.name, {*port.dtype, shape}});
  }
  return inputs;
}

} // namespace graft::onnx
