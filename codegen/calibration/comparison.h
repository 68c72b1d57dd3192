#pragma once

#include "codegen/calibration/host_run.h"
#include "codegen/calibration/quantise.h"

namespace graft {

/// Sets quantised forms of a graph against what it gives in fp32.
class Comparison {
public:
  /// The calls must outlive this.
  Comparison(const Graph& graph, const std::vector<Arrays>& calls);

  size_t calls() const { return calls_.size(); }
  /// The error and the agreement, over about `count` of the calls. `extra` follows their inputs.
  Quantised measure(HostRun& run, size_t count, const Arrays& extra = {}) const;

private:
  const std::vector<Arrays>& calls_;
  std::vector<Arrays> expected_;
};

} // namespace graft
