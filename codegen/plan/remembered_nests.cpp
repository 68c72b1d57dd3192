#include "codegen/plan/remembered_nests.h"

#include "codegen/plan/plan.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace graft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, axis, step, ahead, behind, reduces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TiledDimension, spans, tiles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NestChoice, first, end, tiling)

std::vector<NestChoice> recallOrChooseNests(const Program& program,
                                            const std::vector<VectorForm>& forms,
                                            const Target& target, const ObjectCache& cache) {
  std::string key =
      fmt::format("search for {} threads with caches of {} and {} bytes, and places",
                  target.processors, target.level1CacheBytes, target.level2CacheBytes);
  for (const Buffer& buffer : program.buffers)
    key += fmt::format(" {}", static_cast<int>(buffer.place));
  key += printNest({program, forms}, target.variants.front());
  if (const std::optional<std::string> known = cache.find(key))
    return nlohmann::json::parse(*known);
  const std::vector<NestChoice> choices = chooseNests(program, forms, target);
  cache.store(key, nlohmann::json(choices).dump());
  return choices;
}

} // namespace graft
