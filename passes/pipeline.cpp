#include "passes/pipeline.h"

#include "compiler/verifier.h"
#include "passes/fusion/kernels.h"
#include "passes/passes.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

struct Pass {
  std::string name;
  std::function<void(Module&, const PassOptions&)> run;
};

template <typename Run>
Pass onEachEntry(std::string name, Run run) {
  return {std::move(name), [run](Module& module, const PassOptions& options) {
            for (Entry& entry : module.entries)
              if constexpr (std::is_invocable_v<Run, Graph&>)
                run(entry.graph);
              else
                run(entry.graph, options);
          }};
}

/// A fusion that is switched off still leaves each op in a kernel of its own.
Pass fusion(std::string name, std::string_view switchName,
            void (*fuse)(Kernels&, const PassOptions&)) {
  return onEachEntry(std::move(name), [=](Graph& graph, const PassOptions& options) {
    Kernels kernels(graph);
    if (!options.disabledFusions.contains(std::string(switchName)))
      fuse(kernels, options);
    graph = kernels.outline();
  });
}

std::vector<Pass> pipeline() {
  return {
      onEachEntry("autodiff", differentiate),
      {"freeze", [](Module& module, const PassOptions&) { freeze(module); }},
      onEachEntry("simplify", simplify),
      onEachEntry("fold", fold),
      onEachEntry("lower-quantised", lowerQuantised),
      {"lower-checks", [](Module& module, const PassOptions&) { lowerChecks(module); }},
      onEachEntry("layout", assignLayouts),
      onEachEntry("fuse-training", fuseSweeps),
      fusion("fuse-epilogues", "elementwise", fuseEpilogues),
      fusion("fuse-attention", "attention", fuseAttention),
      fusion("fuse-depthwise-pointwise", "depthwise-pointwise", fuseDepthwisePointwise),
      fusion("fuse-gating", "gating", fuseGating),
      fusion("fuse-leftovers", "elementwise", fuseLeftovers),
      fusion("fuse-large-tensors", "depthwise-pointwise", fuseAroundLargeTensors),
  };
}

void expectOneOf(std::string_view kind, std::string_view name,
                 const std::vector<std::string>& names) {
  if (std::ranges::find(names, name) == names.end())
    fail("there is no {} '{}'; choose from {}", kind, name, fmt::join(names, ", "));
}

} // namespace

std::vector<std::string> fusionNames() {
  return {"elementwise", "attention", "depthwise-pointwise", "gating", "training"};
}

std::vector<std::string> passNames() {
  std::vector<std::string> names;
  for (const Pass& pass : pipeline())
    names.push_back(pass.name);
  names.insert(names.end(), {"fuse", "all"});
  return names;
}

void runPass(std::string_view name, Module& module, const PassOptions& options) {
  expectOneOf("pass", name, passNames());
  for (const std::string& disabled : options.disabledFusions)
    expectOneOf("fusion", disabled, fusionNames());
  verify(module);
  for (const Pass& pass : pipeline())
    if (name == pass.name || name == "all" || (name == "fuse" && pass.name.starts_with(name)))
      pass.run(module, options);
  verify(module);
}

} // namespace graft
