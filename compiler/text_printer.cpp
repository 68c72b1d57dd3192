#include "compiler/text.h"
#include "compiler/text_tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

std::string spell(int64_t value) { return std::to_string(value); }
std::string spell(bool value) { return value ? "true" : "false"; }
std::string spell(double value) { return fmt::format("{}", value); }
std::string spell(const Ints& values) { return toString(values); }
std::string spell(DType dtype) { return std::string(toString(dtype)); }
std::string spell(op::Combiner combiner) { return std::string(toString(combiner)); }
std::string spell(const std::string& text) { return quote(text); }
std::string spell(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), quote);
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

/// The elements as numbers, unless those would lose bits, as a NaN's would.
std::optional<std::string> spellNumbers(const Array& array) {
  if (!isFloat(array.dtype())) {
    if (Array::fromIntegers(array.dtype(), array.shape(), array.integers()) != array)
      return std::nullopt;
    return fmt::format("{}", fmt::join(array.integers(), ", "));
  }
  std::vector<std::string> numbers;
  for (double value : array.reals()) {
    if (std::isnan(value))
      return std::nullopt;
    // The shortest digits of a float, if reading them through a double gives that float again.
    const std::string brief = fmt::format("{}", static_cast<float>(value));
    const bool exact =
        array.dtype() != DType::F64 && static_cast<float>(Tokens(brief).real()) == value;
    numbers.push_back(exact ? brief : spell(value));
  }
  return fmt::format("{}", fmt::join(numbers, ", "));
}

std::string spell(const op::Constant& constant) {
  constexpr int64_t longestList = 32;
  const Array& array = constant.value;
  if (constant.origin)
    return fmt::format("random({}, {}, {})", constant.origin->seed, constant.origin->low,
                       constant.origin->high);
  const auto bytes = array.bytes();
  if (array.size() > 0 &&
      std::equal(bytes.begin() + byteWidth(array.dtype()), bytes.end(), bytes.begin()))
    if (auto number = spellNumbers(array.strided({}, {})))
      return *number;
  if (array.size() <= longestList)
    if (auto numbers = spellNumbers(array))
      return fmt::format("[{}]", *numbers);
  return fmt::format("hex\"{}\"",
                     toHex({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

/// Those that differ from the op's defaults, and those that have none.
std::string spellAttributes(Op op) {
  std::vector<std::string> attributes;
  std::visit(
      [&]<typename Kind>(Kind& kind) {
        std::map<std::string_view, std::string> defaults;
        const auto noteDefault = [&](std::string_view name, const auto& value) {
          if (isOptionalAttribute(name))
            defaults[name] = spell(value);
        };
        const auto print = [&](std::string_view name, const auto& value) {
          if (defaults[name] != spell(value))
            attributes.push_back(fmt::format("{} = {}", name, spell(value)));
        };
        Kind{}.fields(noteDefault);
        kind.fields(print);
      },
      op);
  return attributes.empty() ? "" : fmt::format(" {{{}}}", fmt::join(attributes, ", "));
}

void printGraph(const Graph& graph, int depth, std::string& text) {
  std::unordered_map<const Value*, std::string> names;
  const std::string indent(2 * static_cast<size_t>(depth), ' ');
  for (const Node& node : graph.nodes()) {
    std::vector<std::string> results, types, operands;
    for (const auto& result : node.results) {
      results.push_back(fmt::format("%{}", names.size()));
      names[result.get()] = results.back();
      types.push_back(toString(result->type));
    }
    for (const Value* operand : node.operands)
      operands.push_back(names.at(operand));

    text += indent;
    if (!results.empty())
      text += fmt::format("{} = ", fmt::join(results, ", "));
    text += mnemonicOf(node.op);
    if (!operands.empty())
      text += fmt::format("({})", fmt::join(operands, ", "));
    if (const auto* constant = node.as<op::Constant>())
      text += " " + spell(*constant);
    else
      text += spellAttributes(node.op);
    if (const auto* fused = node.as<op::Fused>()) {
      text += " region {\n";
      printGraph(*fused->region, depth + 1, text);
      text += indent + "}";
    }
    if (!types.empty())
      text += fmt::format(" : {}", fmt::join(types, ", "));
    if (!node.source.empty())
      text += " from " + quote(node.source);
    text += '\n';
  }
}

} // namespace

std::string printModule(const Module& module) {
  std::string text = fmt::format("graft {}\n", textFormatVersion);
  for (const auto& [key, value] : module.metadata)
    text += fmt::format("metadata {} = {}\n", quote(key), quote(value));
  for (const auto& [name, state] : module.states)
    text += fmt::format("{} {} = {} : {}\n", state.trainable ? "parameter" : "state", quote(name),
                        spell(state.initial), toString(state.initial.value.type()));
  for (const Entry& entry : module.entries) {
    text += fmt::format("entry {} {{\n", quote(entry.name));
    printGraph(entry.graph, 1, text);
    text += "}\n";
  }
  return text;
}

} // namespace graft
