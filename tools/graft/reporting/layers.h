#pragma once

#include "compiler/graph.h"
#include "tools/graft/pages/model_view.h"

namespace graft {

/// The layers of one entry, but for those that only prepare weights. Their nodes get their names
/// as sources, numbered where one recurs, so that a kernel's sources say exactly what went into it.
std::vector<ModelView::Layer> nameLayers(const Module& module, Graph& graph);

} // namespace graft
