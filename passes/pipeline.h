#pragma once

#include "compiler/graph.h"

#include <functional>
#include <set>

namespace graft {

struct PassOptions {
  /// Names from `fusionNames()` that are switched off.
  std::set<std::string> disabledFusions;
  /// The target's widest vector and its second-level cache.
  int64_t vectorBytes = 64;
  int64_t cacheBytes = 1 << 20;
  /// The target keeps what passes within a sweep of training in its cache, as a CPU does.
  bool tilesWholeSweeps = true;
  /// Its dot products take activations as `i8`, as ARM's do, and not as `u8`.
  bool signedLevels = false;
  /// Told why a fusion declined a node that nearly matched, in one line.
  std::function<void(const std::string&)> remark;
};

/// `elementwise`, `attention`, `depthwise-pointwise`, `gating` and `training`.
std::vector<std::string> fusionNames();
/// Every pass in the order that they run, then the groups `fuse` and `all`.
std::vector<std::string> passNames();

/// Runs one pass or group and verifies the result. Refuses an unknown name, listing the known ones.
void runPass(std::string_view name, Module& module, const PassOptions& options = {});

} // namespace graft
