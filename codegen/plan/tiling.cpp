#include "codegen/plan/tiling.h"

#include "codegen/stages/indices.h"

#include <cmath>

namespace graft {

std::optional<size_t> dimensionStored(const Stage& stage, size_t axis) {
  const Index& index = stage.target.index;
  const auto found = std::ranges::find(index, Affine::variable(axis));
  return found == index.end() ? std::nullopt : std::optional<size_t>(found - index.begin());
}

size_t stripLevelOf(const std::vector<TiledDimension>& tiling) {
  return std::min<size_t>(std::ranges::find_if(tiling, &TiledDimension::isReduced) - tiling.begin(),
                          tiling.size() - 1);
}

/// Whether a stage can take its terms tile by tile, and keep partial results. Of contractions, only
/// one of two large operands has a reason to: a weight's gradient.
bool Tileable::canAccumulate(const Stage& stage) const {
  if (!stage.isContraction())
    return stage.guards.empty();
  const auto isLarge = [&](const Operation& factor) {
    const Buffer& buffer = program_.buffers[factor.access.buffer];
    return !buffer.packed && buffer.place != Buffer::Place::Constant;
  };
  return joins_ == Joins::Any && isLarge(stage.term[0]) && isLarge(stage.term[1]);
}

/// An index moves with the axis that covers most of it, if the stage can be cut there.
std::optional<Tileable::Walk> Tileable::walkOf(const Stage& stage, const Affine& index) const {
  std::vector<Affine::Term> walkers = index.terms();
  if (walkers.empty())
    return std::nullopt;
  const auto reduces = [&](const Affine::Term& term) { return stage.axes[term.variable].reduces; };
  const Affine::Term longest = std::ranges::max(walkers, {}, [&](const Affine::Term& term) {
    return term.factor * (stage.axes[term.variable].extent - 1);
  });
  if (joins_ == Joins::Any ? !reduces(longest) || canAccumulate(stage)
                           : index == Affine::variable(longest.variable) && canAccumulate(stage))
    walkers = {longest};
  else
    std::erase_if(walkers, reduces);
  if (walkers.size() != 1 || walkers[0].factor < 0)
    return std::nullopt;
  const auto [axis, scale] = walkers[0];
  return Walk{axis, scale, stage.rangeOf(index - Affine::variable(axis) * scale)};
}

std::vector<Tileable::Link> Tileable::linksOf(const Stage& earlier, const Access& first,
                                              const Stage& later, const Access& second) const {
  const Buffer& buffer = program_.buffers[first.buffer];
  std::vector<Link> links;
  if (first.lookup || second.lookup)
    return links;
  for (size_t d = 0; d < first.index.size() && !buffer.packed; ++d) {
    const int64_t extent = buffer.dimensions[d].extent;
    const auto from = walkOf(earlier, first.index[d]), to = walkOf(later, second.index[d]);
    if (!from || !to || !staysWithin(later, second.index[d], extent))
      continue;
    // A writer stores all of the dimension or, like a strided gradient, a part of every period.
    const bool storesEvenly =
        from->window.within(from->scale) &&
        (from->scale == 1 ? earlier.axes[from->axis].extent == extent : joins_ == Joins::Any);
    if (&first != &earlier.target || storesEvenly)
      links.push_back({*from, *to});
  }
  return links;
}

Tileable::Tileable(const Program& program, std::span<const Stage> stages, Joins joins)
    : program_(program), stages_(stages), joins_(joins) {
  for (size_t later = 0; later < stages.size(); ++later)
    // Stages that store parts of one buffer keep in step too.
    for (const Access* second : stages[later].accesses())
      for (size_t earlier = 0; earlier < later; ++earlier)
        for (const Access* first : stages[earlier].accesses()) {
          const bool depends = first == &stages[earlier].target;
          if (first->buffer == second->buffer && (depends || joins == Joins::Any))
            (depends ? edges_ : siblings_)
                .push_back(
                    {earlier, later, linksOf(stages[earlier], *first, stages[later], *second)});
        }
  for (size_t axis = 0; axis < stages.back().axes.size(); ++axis) {
    const std::optional<Paces> paces = follow(axis);
    const auto sharesAnAxis = [&](const Paces& other) {
      return std::ranges::any_of(firstAxes(stages.size()), [&](int64_t stage) {
        return other[stage].axis == (*paces)[stage].axis;
      });
    };
    if (paces && std::ranges::none_of(dimensions_, sharesAnAxis))
      dimensions_.push_back(*paces);
  }

  // Outermost in memory first.
  const Stage& first = stages.front();
  std::ranges::stable_sort(dimensions_, std::greater(), [&](const Paces& paces) {
    const size_t axis = paces.front().axis;
    const bool byLoad = joins == Joins::Any && first.axes[axis].reduces && !first.loads().empty();
    const Access& access = byLoad ? *first.loads().front() : first.target;
    return std::abs(strideAlong(program.buffers[access.buffer], access, axis));
  });
}

const Tileable::Link* Tileable::linkFor(const Edge& edge, const Paces& paces) {
  const auto found = std::ranges::find_if(edge.links, [&](const Link& link) {
    return link.earlier.axis == paces[edge.earlier].axis &&
           link.later.axis == paces[edge.later].axis;
  });
  return found == edge.links.end() ? nullptr : &*found;
}

/// Spreads an axis of the last stage to every other, through the buffers that join them.
std::optional<Tileable::Paces> Tileable::follow(size_t lastAxis) const {
  constexpr size_t unknown = SIZE_MAX;
  Paces paces(stages_.size(), {unknown});
  paces.back() = {lastAxis};
  const auto spreadOnce = [&](const std::vector<Edge>& edges) {
    for (const Edge& edge : edges)
      for (const Link& link : edge.links) {
        Pace &earlier = paces[edge.earlier], &later = paces[edge.later];
        const double ratio =
            static_cast<double>(link.later.scale) / static_cast<double>(link.earlier.scale);
        if (earlier.axis == unknown && later.axis == link.later.axis)
          earlier = {link.earlier.axis, later.rate * ratio};
        else if (later.axis == unknown && earlier.axis == link.earlier.axis)
          later = {link.later.axis, earlier.rate / ratio};
        else
          continue;
        return true;
      }
    return false;
  };
  while (spreadOnce(edges_) || spreadOnce(siblings_)) {
  }
  const auto isLinked = [&](const Edge& edge) { return linkFor(edge, paces) != nullptr; };
  for (size_t stage = 0; stage < paces.size(); ++stage)
    if (paces[stage].axis == stages_[stage].orderedAxis)
      return std::nullopt;
  const Stage& last = stages_.back();
  if (std::ranges::count(paces, unknown, &Pace::axis) > 0 ||
      !std::ranges::all_of(edges_, isLinked) ||
      (last.axes[lastAxis].reduces && !canAccumulate(last)))
    return std::nullopt;
  return paces;
}

int64_t Tileable::extentOf(size_t dimension) const {
  return stages_.back().axes[dimensions_[dimension].back().axis].extent;
}

std::optional<TiledDimension> Tileable::cut(size_t dimension, int64_t step) const {
  const Paces& paces = dimensions_[dimension];
  TiledDimension result{std::vector<Span>(paces.size()), ceilDiv(extentOf(dimension), step)};
  for (size_t stage = paces.size(); stage-- > 0;) {
    const Axis& axis = stages_[stage].axes[paces[stage].axis];
    Span& span = result.spans[stage];
    span = {.axis = paces[stage].axis,
            .step =
                std::max<int64_t>(std::llround(paces[stage].rate * static_cast<double>(step)), 1),
            .reduces = axis.reduces};
    for (const Edge& edge : edges_) {
      if (edge.earlier != stage)
        continue;
      const auto [stores, reads] = *linkFor(edge, paces);
      const Span& reader = result.spans[edge.later];
      span.ahead = std::max(span.ahead, reads.scale * (reader.ahead - 1) + reads.window.high + 1);
      span.behind = std::max(span.behind, reads.scale * reader.behind - reads.window.low);
      if (stores.scale * span.step != reads.scale * reader.step ||
          (stores.scale > 1 && span.slides()))
        return std::nullopt;
    }
    if (!span.slides() && ceilDiv(axis.extent, span.step) != result.tiles)
      return std::nullopt;
  }
  return result;
}

} // namespace graft
