#include "codegen/plan/tiling.h"

namespace graft {
namespace {

/// A plain reduction can take its terms tile by tile, and keep partial results.
bool canAccumulate(const Stage& stage) { return !stage.isContraction() && stage.guards.empty(); }

} // namespace

std::optional<size_t> dimensionStored(const Stage& stage, size_t axis) {
  const Index& index = stage.target.index;
  const auto found = std::ranges::find(index, Affine::variable(axis));
  return found == index.end() ? std::nullopt : std::optional<size_t>(found - index.begin());
}

std::vector<Tileable::Link> Tileable::linksOf(const Buffer& buffer, const Stage& writer,
                                              const Stage& reader, const Access& load) {
  std::vector<Link> links;
  for (size_t axis : buffer.packed ? std::vector<size_t>{} : writer.axesThat(false)) {
    const std::optional<size_t> dimension = dimensionStored(writer, axis);
    if (!dimension || writer.axes[axis].extent != buffer.dimensions[*dimension].extent)
      continue;
    const Affine& index = load.index[*dimension];
    const int64_t extent = writer.axes[axis].extent;
    const auto keepsInside = [&](const Guard& guard) {
      return guard.index == index && guard.extent == extent;
    };
    if (!reader.rangeOf(index).within(extent) && std::ranges::none_of(reader.guards, keepsInside))
      continue;
    std::vector<Affine::Term> walkers = index.terms();
    std::erase_if(walkers,
                  [&](const Affine::Term& term) { return reader.axes[term.variable].reduces; });

    if (walkers.empty() && index.terms().size() == 1 && index.constant() == 0 &&
        index.terms()[0].factor == 1 && canAccumulate(reader))
      walkers = index.terms();
    if (walkers.size() == 1 && walkers[0].factor > 0)
      links.push_back(
          {axis, walkers[0].variable, walkers[0].factor,
           reader.rangeOf(index - Affine::variable(walkers[0].variable) * walkers[0].factor)});
  }
  return links;
}

Tileable::Tileable(const Program& program, std::span<const Stage> stages) : stages_(stages) {
  for (size_t reader = 0; reader < stages.size(); ++reader) {
    // Stages that store parts of one buffer keep in step too.
    for (const Access* access : stages[reader].accesses())
      for (size_t writer = 0; writer < reader; ++writer)
        if (stages[writer].target.buffer == access->buffer)
          edges_.push_back(
              {writer, reader,
               linksOf(program.buffers[access->buffer], stages[writer], stages[reader], *access)});
  }
  for (size_t axis = 0; axis < stages.back().axes.size(); ++axis)
    if (const std::optional<Axes> axes = follow(axis))
      dimensions_.push_back(*axes);

  // Outermost in memory first.
  const Stage& first = stages.front();
  std::ranges::stable_sort(dimensions_, std::greater(), [&](const Axes& axes) {
    return std::abs(strideAlong(program.buffers[first.target.buffer], first.target, axes.front()));
  });
}

const Tileable::Link* Tileable::linkFor(const Edge& edge, const Axes& axes) {
  const auto found = std::ranges::find_if(edge.links, [&](const Link& link) {
    return link.writerAxis == axes[edge.writer] && link.readerAxis == axes[edge.reader];
  });
  return found == edge.links.end() ? nullptr : &*found;
}

/// Spreads an axis of the last stage to every other, through the buffers that join them.
std::optional<Tileable::Axes> Tileable::follow(size_t lastAxis) const {
  constexpr size_t unknown = SIZE_MAX;
  Axes axes(stages_.size(), unknown);
  axes.back() = lastAxis;
  for (bool spread = true; std::exchange(spread, false);)
    for (const Edge& edge : edges_)
      for (const Link& link : edge.links) {
        size_t &writer = axes[edge.writer], &reader = axes[edge.reader];
        if ((writer == unknown && reader == link.readerAxis) ||
            (reader == unknown && writer == link.writerAxis)) {
          writer = link.writerAxis;
          reader = link.readerAxis;
          spread = true;
        }
      }
  const auto isLinked = [&](const Edge& edge) { return linkFor(edge, axes) != nullptr; };
  if (std::ranges::count(axes, unknown) > 0 || !std::ranges::all_of(edges_, isLinked) ||
      (stages_.front().axes[axes.front()].reduces &&
       (stages_.size() > 1 || !canAccumulate(stages_.front()))))
    return std::nullopt;
  return axes;
}

int64_t Tileable::extentOf(size_t dimension) const {
  return stages_.back().axes[dimensions_[dimension].back()].extent;
}

std::optional<TiledDimension> Tileable::cut(size_t dimension, int64_t step) const {
  const Axes& axes = dimensions_[dimension];
  TiledDimension result{std::vector<Span>(axes.size()), ceilDiv(extentOf(dimension), step)};
  for (size_t stage = axes.size(); stage-- > 0;) {
    std::optional<Span> span;
    for (const Edge& edge : edges_) {
      if (edge.writer != stage)
        continue;
      const Link& link = *linkFor(edge, axes);
      const Span& reader = result.spans[edge.reader];
      if (!span)
        span = {axes[stage], link.scale * reader.step};
      if (span->step != link.scale * reader.step)
        return std::nullopt;
      span->ahead = std::max(span->ahead, link.scale * (reader.ahead - 1) + link.window.high + 1);
      span->behind = std::max(span->behind, link.scale * reader.behind - link.window.low);
    }
    result.spans[stage] = span.value_or(Span{axes[stage], step});
    result.spans[stage].reduces = stages_[stage].axes[axes[stage]].reduces;
    if (!result.spans[stage].slides() &&
        ceilDiv(stages_[stage].axes[axes[stage]].extent, result.spans[stage].step) != result.tiles)
      return std::nullopt;
  }
  return result;
}

} // namespace graft
