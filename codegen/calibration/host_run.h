#pragma once

#include "compiler/graph.h"
#include "runtime/loader.h"

namespace graft {

/// A graph without states, compiled for this machine and all its processors.
class HostRun {
public:
  explicit HostRun(Graph graph);

  Arrays operator()(const Arrays& inputs);

private:
  Types outputs_;
  LoadedContext context_;
};

} // namespace graft
