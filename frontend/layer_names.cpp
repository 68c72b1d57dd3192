#include "frontend/layer_names.h"

#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

constexpr std::string_view separators = "./#";

bool startsWithPart(std::string_view name, std::string_view start) {
  return !start.empty() && name.starts_with(start) &&
         (name.size() == start.size() || separators.contains(name[start.size()]) ||
          separators.contains(start.back()));
}

bool covers(std::string_view layer, std::string_view name) {
  return startsWithPart(name, layer) || startsWithPart(layerOf(name), layer);
}

/// Lists the layers inside the longest part of `layer` that exists.
[[noreturn]] void refuseLayer(std::string_view layer, std::string_view what,
                              const std::vector<std::string>& names) {
  std::string parent = layerOf(layer);
  do
    parent.resize(parent.rfind('.') == std::string::npos ? 0 : parent.rfind('.'));
  while (!parent.empty() && std::ranges::none_of(names, [&](const std::string& name) {
    return covers(parent, name);
  }));

  constexpr size_t mostShown = 40;
  std::vector<std::string> choices;
  for (const std::string& name : names) {
    const std::string path = layerOf(name);
    const std::string choice = path.substr(0, path.find('.', parent.size() + 1));
    if (!choice.empty() && (parent.empty() || covers(parent, name)) &&
        std::ranges::count(choices, choice) == 0)
      choices.push_back(choices.size() < mostShown ? choice : "...");
    if (choices.size() > mostShown)
      break;
  }
  fail("the model has no {} '{}'; it has {}", what, layer,
       choices.empty() ? "none" : fmt::format("{}", fmt::join(choices, ", ")));
}

} // namespace

std::string layerOf(std::string_view source) {
  source = source.substr(0, source.find('#'));
  if (!source.starts_with('/'))
    return std::string(source);
  std::string path;
  std::string_view previous;
  // The last part is the op. An item of a list repeats the list's name, as in `layer1/layer1.0`.
  for (size_t start = 1, end = 0; (end = source.find('/', start)) != std::string::npos;
       start = end + 1) {
    const std::string_view part = source.substr(start, end - start);
    if (part != previous && startsWithPart(part, previous))
      path += part.substr(previous.size());
    else
      path += fmt::format("{}{}", path.empty() ? "" : ".", part);
    previous = part;
  }
  return path.empty() ? std::string(source) : path;
}

std::set<std::string> statesOf(const Module& module, const std::vector<std::string>& layers) {
  // Each state goes by its own name, and by those of the nodes that use it.
  std::vector<std::string> names, states;
  for (const Node& node : module.main().nodes())
    for (Value* operand : node.operands)
      if (const auto* read = throughViews(operand)->producer->as<op::Read>()) {
        names.insert(names.end(), {read->state, node.source});
        states.insert(states.end(), 2, read->state);
      }
  std::set<std::string> found;
  for (const std::string& layer : layers) {
    bool exists = false;
    for (size_t index = 0; index < names.size(); ++index)
      if (covers(layer, names[index])) {
        found.insert(states[index]);
        exists = true;
      }
    if (!exists)
      refuseLayer(layer, "layer with weights named", names);
  }
  return found;
}

const Value* lastValueOf(const Module& module, std::string_view layer) {
  const std::set<const Value*> activations = activationsOf(module.main());
  const Value* last = nullptr;
  std::vector<std::string> names;
  for (const Node& node : module.main().nodes())
    if (!node.results.empty() && activations.contains(node.result())) {
      names.push_back(node.source);
      if (covers(layer, node.source))
        last = node.result();
    }
  if (last == nullptr)
    refuseLayer(layer, "layer named", names);
  return last;
}

std::set<const Value*> activationsOf(const Graph& graph) {
  std::set<const Value*> activations;
  const auto isActivation = [&](const Value* value) { return activations.contains(value); };
  for (const Node& node : graph.nodes())
    if (node.is<op::Input>() || std::ranges::any_of(node.operands, isActivation))
      for (const auto& result : node.results)
        activations.insert(result.get());
  return activations;
}

} // namespace graft
