#include "frontend/onnx/functions.h"

#include "runtime/error.h"

#include <algorithm>

namespace graft::onnx {
namespace {

using Operations = std::vector<Operation>;

/// One call of a function, or none for the nodes of the model itself.
struct Site {
  const Operation* call = nullptr;
  const Function* function = nullptr;
  size_t number = 0;
  std::map<std::string, std::string> arguments;

  std::string rename(const std::string& name) const {
    if (call == nullptr || name.empty())
      return name;
    const auto argument = arguments.find(name);
    return argument != arguments.end() ? argument->second : fmt::format("{}@{}", name, number);
  }

  Names rename(Names names) const {
    for (std::string& name : names)
      name = rename(name);
    return names;
  }

  /// Null if neither the call nor the function gives a value, which leaves the attribute out.
  const Attribute* resolve(const AttributeReference& reference) const {
    for (const Attributes* attributes : {&call->attributes, &function->defaults})
      if (const auto found = attributes->find(reference.name); found != attributes->end())
        return &found->second;
    return nullptr;
  }
};

class Inliner {
public:
  explicit Inliner(const Functions& functions) : functions_(functions) {}

  void append(const Operations& operations, const Site& site, Operations& result) {
    if (++depth_ > maxNesting)
      fail("its functions and subgraphs nest more than {} deep", maxNesting);
    for (const Operation& original : operations) {
      if (site.call != nullptr)
        countNode();
      Operation operation = placed(original, site);
      if (functions_.contains(operation.type))
        appendCall(operation, result);
      else
        result.push_back(std::move(operation));
    }
    --depth_;
  }

private:
  void countNode() {
    if (++nodes_ > maxExpandedNodes)
      fail("its functions expand to more than {} nodes", maxExpandedNodes);
  }

  Operation placed(const Operation& original, const Site& site) {
    Operation operation = original;
    operation.inputs = site.rename(original.inputs);
    operation.outputs = site.rename(original.outputs);
    if (site.call != nullptr) {
      operation.name = fmt::format("{}/{}", site.call->name, original.name);
      operation.layer = site.call->layer;
      operation.opset = site.function->opset;
    }
    for (const auto& [name, attribute] : original.attributes) {
      const auto* reference = std::get_if<AttributeReference>(&attribute);
      if (const auto* subgraph = std::get_if<SubgraphPointer>(&attribute))
        operation.attributes[name] = placed(**subgraph, site);
      else if (reference == nullptr || site.call == nullptr)
        continue;
      else if (const Attribute* value = site.resolve(*reference))
        operation.attributes[name] = *value;
      else
        operation.attributes.erase(name);
    }
    return operation;
  }

  SubgraphPointer placed(const Subgraph& original, Site site) {
    // A subgraph's own values hide the function's inputs.
    for (const std::string& name : original.inputs)
      site.arguments.erase(name);
    for (const auto& [name, array] : original.initialisers)
      site.arguments.erase(name);
    Subgraph subgraph{site.rename(original.inputs), site.rename(original.outputs)};
    for (const auto& [name, array] : original.initialisers)
      subgraph.initialisers[site.rename(name)] = array;
    append(original.operations, site, subgraph.operations);
    return std::make_shared<const Subgraph>(std::move(subgraph));
  }

  void appendCall(const Operation& call, Operations& result) {
    const Function& function = functions_.at(call.type);
    const Subgraph& body = function.body;
    if (std::ranges::count(active_, &function) > 0)
      fail("function '{}' calls itself, through node '{}'", call.type, call.name);
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size())
      fail("node '{}' has more inputs or outputs than function '{}'", call.name, call.type);
    Site site{&call, &function, ++calls_};
    for (size_t index = 0; index < body.inputs.size(); ++index)
      site.arguments[body.inputs[index]] = index < call.inputs.size() ? call.inputs[index] : "";
    active_.push_back(&function);
    append(body.operations, site, result);
    active_.pop_back();
    for (size_t index = 0; index < call.outputs.size(); ++index)
      if (!call.outputs[index].empty()) {
        countNode();
        result.push_back({.type = "Identity",
                          .name = call.name,
                          .inputs = {site.rename(body.outputs[index])},
                          .outputs = {call.outputs[index]},
                          .layer = call.layer,
                          .opset = function.opset});
      }
  }

  const Functions& functions_;
  std::vector<const Function*> active_;
  size_t depth_ = 0, calls_ = 0, nodes_ = 0;
};

} // namespace

void inlineFunctions(Model& model, const Functions& functions) {
  if (!functions.empty())
    Inliner(functions).append(std::exchange(model.operations, {}), {}, model.operations);
}

} // namespace graft::onnx
