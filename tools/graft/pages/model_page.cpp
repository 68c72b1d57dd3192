#include "tools/graft/pages/model_page.h"

#include "tools/graft/pages/graph_view.h"
#include "tools/graft/pages/kernel_view.h"
#include "tools/graft/pages/memory_view.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace graft {

extern const std::string_view modelTemplate, modelStyle;

std::string modelPage(const ModelView& model) {
  const auto listed = [](const auto& names) { return fmt::to_string(fmt::join(names, ", ")); };
  return renderPage(modelTemplate,
                    {{"title", model.name},
                     {"source", model.source},
                     {"target", model.target},
                     {"precision", model.precision},
                     {"gpu", model.isForGpu},
                     {"entry", model.entry},
                     {"otherEntries", listed(model.otherEntries)},
                     {"disabledFusions", listed(model.disabledFusions)},
                     {"whyUntimed", model.whyUntimed},
                     {"graph", graphView(model)},
                     {"declined", remarkViews(model)},
                     {"costs", kernelsView(model)},
                     {"memory", memoryView(model)}},
                    modelStyle);
}

} // namespace graft
