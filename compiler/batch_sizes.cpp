#include "compiler/batch_sizes.h"

#include "compiler/trial.h"
#include "runtime/error.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace graft {
namespace {

struct Argument {
  const Node* node;
  Type type;
};

std::vector<Argument> argumentsOf(const Graph& graph) {
  std::vector<Argument> arguments;
  for (const Node* input : graph.inputs())
    arguments.push_back({input, input->result()->type});
  for (const Node* output : graph.outputs())
    arguments.push_back({output, output->operands[0]->type});
  return arguments;
}

int64_t sampleBytesOf(const Argument& single, const Argument& many, int64_t size) {
  if (single.node->is<op::Input>() && single.type.matches(many.type))
    return 0;
  Type scaled = single.type;
  if (scaled.rank() > 0)
    scaled.shape[0] *= size;
  if (scaled.rank() == 0 || single.type.elements() == 0 || !scaled.matches(many.type))
    fail("{} is {} for one sample and {} for {}, so its samples do not follow each other on axis 0",
         many.node->describe(), toString(single.type), toString(many.type), size);
  return single.type.bytes();
}

} // namespace

size_t BatchSizes::entryOfOne() const { return std::ranges::find(sizes, 1) - sizes.begin(); }

Ints BatchSizes::largestFirst() const {
  Ints entries = firstAxes(sizes.size());
  std::ranges::sort(entries, std::greater(), [&](int64_t entry) { return sizes[entry]; });
  return entries;
}

std::optional<BatchSizes> batchSizesOf(const Module& module) {
  const auto found = module.metadata.find(std::string(BatchSizes::metadataKey));
  if (found == module.metadata.end())
    return std::nullopt;
  BatchSizes batches{parseSizes(found->second).value_or(Ints{})};
  const Ints& sizes = batches.sizes;
  const std::set<int64_t> distinct(sizes.begin(), sizes.end());
  const auto require = [](bool holds) {
    if (!holds)
      fail("the metadata '{}' must give different sizes, one of them 1, to entries that differ "
           "only in their batch and write no state",
           BatchSizes::metadataKey);
  };
  require(sizes.size() == module.entries.size() && sizes.size() > 1 &&
          distinct.size() == sizes.size() && distinct.contains(1) && !writesState(module));

  const Graph& one = entryAt(module, batches.entryOfOne()).graph;
  const std::vector<Argument> singles = argumentsOf(one);
  for (size_t entry = 0; entry < sizes.size(); ++entry) {
    if (sizes[entry] == 1)
      continue;
    const Graph& graph = entryAt(module, entry).graph;
    const std::vector<Argument> arguments = argumentsOf(graph);
    require(arguments.size() == singles.size() && graph.inputs().size() == one.inputs().size());
    Ints bytes;
    for (size_t index = 0; index < singles.size(); ++index)
      bytes.push_back(sampleBytesOf(singles[index], arguments[index], sizes[entry]));
    require(batches.sampleBytes.empty() || batches.sampleBytes == bytes);
    require(std::ranges::any_of(std::span(bytes).first(one.inputs().size()), std::identity()));
    batches.sampleBytes = std::move(bytes);
  }
  return batches;
}

std::optional<Ints> parseSizes(std::string_view list) {
  Ints sizes;
  for (size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    int64_t& size = sizes.emplace_back(0);
    if (std::from_chars(list.data() + start, list.data() + end, size).ptr != list.data() + end ||
        size < 1 || size > maxElements)
      return std::nullopt;
  }
  return sizes;
}

} // namespace graft
