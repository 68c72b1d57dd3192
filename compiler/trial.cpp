#include "compiler/trial.h"

#include "compiler/rewrite.h"
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace graft {
namespace {

/// A training library's entries need probabilities, a mask of ones and zeros, and so on.
void suitToTraining(const Signature& signature, Arrays& arrays) {
  std::map<std::string, Array*> inputs;
  for (size_t i = 0; i < signature.size(); ++i)
    inputs[signature[i].name] = &arrays[i];
  const auto set = [&](const char* name, const auto& valueAt) {
    Array& array = *inputs.at(name);
    std::vector<double> values = array.reals();
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = valueAt(values[i], i, values.size());
    array = Array::fromReals(array.dtype(), array.shape(), values);
  };
  if (inputs.contains("targets") && inputs.contains("mask") && inputs.contains("seed")) {
    const auto batch = static_cast<double>(inputs["mask"]->size());
    set("targets", [&](double value, size_t, size_t count) { return (value + 1) * batch / count; });
    set("mask", [](double, size_t i, size_t count) { return count > 3 && i == count - 1 ? 0 : 1; });
  }
  if (inputs.contains("learning_rate") && inputs.contains("step")) {
    // Adam moves a weight by the whole rate even where its gradient is only rounding error.
    set("learning_rate", [](double, size_t, size_t) { return 1e-5; });
    set("step", [](double, size_t, size_t) { return 1; });
  }
}

/// For each integer value that indices are made of, a range that should keep them valid.
using IndexRanges = std::unordered_map<const Value*, std::pair<int64_t, int64_t>>;

IndexRanges indexRangesOf(const Graph& graph) {
  IndexRanges ranges;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    std::pair<int64_t, int64_t> range;
    if (const auto* check = node.as<op::CheckIndex>())
      range = {-check->size, check->size};
    else if (!node.results.empty() && ranges.contains(node.result()))
      range = ranges.at(node.result());
    else
      continue;
    // Arithmetic may take an index anywhere, so the smallest are the safest.
    if (!node.isView() && !node.is<op::CheckIndex, op::Cast, op::Concat>())
      range = {0, std::min<int64_t>(range.second, 2)};
    for (const Value* operand : node.operands)
      if (!isFloat(operand->type.dtype)) {
        auto& [low, end] = ranges.try_emplace(operand, range).first->second;
        low = std::max(low, range.first);
        end = std::min(end, range.second);
      }
  }
  return ranges;
}

void suitToIndexing(const Graph& entry, Arrays& arrays) {
  const IndexRanges ranges = indexRangesOf(entry);
  auto array = arrays.begin();
  for (const Node* input : entry.inputs()) {
    if (const auto found = ranges.find(input->result()); found != ranges.end()) {
      const auto [low, end] = found->second;
      Ints values = array->integers();
      for (int64_t& value : values)
        value = (low < 0 ? value : std::abs(value)) % std::max<int64_t>(end, 1);
      *array = Array::fromIntegers(array->dtype(), array->shape(), values);
    }
    ++array;
  }
}

} // namespace

Signature signatureOf(const Graph& entry) {
  Signature signature;
  for (const Node* input : entry.inputs())
    signature.push_back(*input->as<op::Input>());
  return signature;
}

Arrays randomInputs(const Signature& signature, uint64_t seed) {
  Arrays arrays;
  for (const auto& [name, type] : signature) {
    const double high = isFloat(type.dtype) ? 1 : type.dtype == DType::Bool ? 2 : 100;
    const double low = isFloat(type.dtype) || isSignedInteger(type.dtype) ? -high : 0;
    // Far from the small seeds that people give to constants.
    const uint64_t ownSeed = ((seed + 1) << 32) + arrays.size();
    arrays.push_back(Array::random(type.dtype, type.shape, ownSeed, low, high));
  }
  suitToTraining(signature, arrays);
  return arrays;
}

double defaultTolerance(DType precision) {
  return precision == DType::BF16 ? 6e-2 : precision == DType::F16 ? 1e-2 : 1e-4;
}

double toleranceForLevels(const Module& module, std::span<const Call> calls) {
  if (!isQuantised(module))
    return 0;
  // The two differ in a few levels of each hundred.
  const auto resultsWith = [&](double nudge) {
    Module nudged = module;
    for (Entry& entry : nudged.entries) {
      Graph& graph = entry.graph;
      for (auto node = graph.nodes().begin(); node != graph.nodes().end(); ++node)
        if (Rewriter rewriter(graph, node); node->is<op::Quantise, op::RoundTo>())
          Graph::setOperand(*node, 0,
                            rewriter.apply(ScalarOp::Mul, {node->operands[0],
                                                           rewriter.scalar(DType::F32, nudge)}));
    }
    return interpretCalls(nudged, calls);
  };
  const Results above = resultsWith(1 + 0x1p-11), below = resultsWith(1 - 0x1p-11);
  double error = 0;
  for (size_t call = 0; call < above.size(); ++call)
    for (size_t output = 0; output < above[call].size(); ++output)
      error = std::max(error, relativeError(above[call][output], below[call][output]));
  return 3 * error;
}

bool writesState(const Module& module) {
  return std::ranges::any_of(
      module.entries, [](const Entry& entry) { return !entry.graph.nodesOf<op::Write>().empty(); });
}

const Entry& entryAt(const Module& module, size_t index) {
  return *std::next(module.entries.begin(), static_cast<std::ptrdiff_t>(index));
}

Calls randomCalls(const Module& module, uint64_t seed) {
  Calls calls(module.entries.size() * (writesState(module) ? 2 : 1));
  for (size_t i = 0; i < calls.size(); ++i) {
    const size_t entry = i % module.entries.size();
    const Graph& graph = entryAt(module, entry).graph;
    calls[i] = {entry, randomInputs(signatureOf(graph), (seed * calls.size()) + i)};
    suitToIndexing(graph, calls[i].inputs);
  }
  return calls;
}

Results interpretCalls(const Module& module, std::span<const Call> calls,
                       const Interpreter::Observer& observeLast) {
  Interpreter interpreter(module);
  Results results;
  for (const Call& call : calls)
    results.push_back(interpreter.run(entryAt(module, call.entry).graph, call.inputs,
                                      &call == &calls.back() ? observeLast : nullptr));
  return results;
}

std::optional<Place> findOutput(const Results& actual, const Results& expected,
                                const std::function<bool(const Array&, const Array&)>& test) {
  for (size_t call = 0; call < expected.size(); ++call)
    for (size_t output = 0; output < expected[call].size(); ++output)
      if (test(actual[call].at(output), expected[call][output]))
        return Place{call, output};
  return std::nullopt;
}

std::optional<Place> findMismatch(const Results& actual, const Results& expected,
                                  double tolerance) {
  return findOutput(actual, expected, [&](const Array& got, const Array& wanted) {
    return relativeError(got, wanted) > tolerance;
  });
}

const Node& outputNode(const Module& module, const Calls& calls, Place place) {
  return *entryAt(module, calls[place.call].entry).graph.outputs()[place.output];
}

std::string describe(const Module& module, const Calls& calls, Place place) {
  std::string text =
      fmt::format("output '{}'", outputNode(module, calls, place).as<op::Output>()->name);
  if (calls.size() > 1)
    text += fmt::format(" of '{}' (call {})", entryAt(module, calls[place.call].entry).name,
                        place.call + 1);
  return text;
}

} // namespace graft
