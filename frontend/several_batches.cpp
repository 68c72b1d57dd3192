#include "frontend/several_batches.h"

#include "compiler/batch_sizes.h"
#include "compiler/trial.h"
#include "frontend/sample_tracking.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

/// Makes equal constants share their bytes, so that each further size costs little memory.
class ConstantPool {
public:
  void absorb(Graph& graph) {
    for (Node& node : graph.nodes())
      if (auto* constant = std::get_if<op::Constant>(&node.op)) {
        Array& value = constant->value;
        const std::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                                     value.bytes().size());
        const Array& known = arrays_.try_emplace(bytes, value).first->second;
        if (known.dtype() == value.dtype())
          value = known.reshaped(value.shape());
      }
  }

private:
  std::unordered_map<std::string_view, Array> arrays_;
};

void checkSamplesStandAlone(const Module& module, const BatchSizes& batches) {
  const Graph& one = entryAt(module, batches.entryOfOne()).graph;
  auto size = batches.sizes.begin();
  for (const Entry& entry : module.entries) {
    if (*size > 1) {
      checkSamplesStayApart(entry.graph, *size, batches.sampleBytes);
      checkSameNumbers(entry.graph, one);
    }
    ++size;
  }
}

} // namespace

Module withBatchSizes(Ints sizes, const std::function<Module(int64_t size)>& build) {
  if (std::ranges::count(sizes, 1) == 0)
    sizes.push_back(1);
  Module joined;
  ConstantPool pool;
  for (const int64_t size : sizes) {
    Module module = build(size);
    for (const auto& [name, state] : module.states)
      if (joined.states.try_emplace(name, state).first->second.initial != state.initial)
        fail("the weights '{}' change with the size, so one library cannot hold several", name);
    pool.absorb(module.main());
    joined.entries.push_back(
        {joined.entries.empty() ? "run" : fmt::format("run_{}", size), std::move(module.main())});
    joined.metadata = std::move(module.metadata);
  }
  joined.metadata[std::string(BatchSizes::metadataKey)] = fmt::to_string(fmt::join(sizes, ","));
  try {
    checkSamplesStandAlone(joined, batchSizesOf(joined).value());
  } catch (const Error& error) {
    fail("--dim can list several sizes only for a batch of independent samples, but {}; give one "
         "size",
         error.what());
  }
  return joined;
}

} // namespace graft
