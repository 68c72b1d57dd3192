#include "codegen/cpu/prefetch.h"

#include "codegen/cpu/memory.h"

#include <numeric>

namespace graft::cpu {
namespace {

constexpr int64_t lineBytes = 64;
/// Weights smaller than this arrive before a prefetch would help.
constexpr int64_t fewestBytes = 32 << 10;
/// More lines at once than this would wait for each other.
constexpr int64_t longestBurst = 16;

} // namespace

std::vector<std::vector<Fetch>> shareStreams(Builder& builder, const Nest& nest,
                                             const std::vector<Lanes>& tileNumbers,
                                             const Lanes& isLast, const Variant& variant) {
  const std::vector<Stage>& stages = nest.program.stages;
  std::vector<std::vector<Fetch>> shares(stages.size());
  if (nest.streams.empty())
    return shares;
  std::vector<double> ends;
  for (size_t number = 0; number < stages.size(); ++number)
    ends.push_back(chooseRegisterTile(nest.program, stages[number], nest.forms[number],
                                      boxOf(stages[number], number, nest.tiling), variant)
                       .cycles);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  int64_t total = 0, done = 0;
  for (const Stream& stream : nest.streams)
    total += stream.length;

  size_t number = 0;
  for (const Stream& stream : nest.streams) {
    Lanes start = select(isLast, builder.index(stream.first - stream.strides.back()),
                         builder.index(stream.first));
    for (size_t level = 0; level < tileNumbers.size(); ++level)
      start = start + tileNumbers[level] * builder.index(stream.strides[level]);
    for (int64_t taken = 0; taken < stream.length;) {
      const auto end =
          static_cast<int64_t>(ends[number] / ends.back() * static_cast<double>(total));
      const int64_t length = std::min(stream.length - taken, end - done);
      if (length > 0)
        shares[number].push_back({stream.buffer, start + builder.index(taken), length});
      taken += length;
      done += length;
      number += done == end && number + 1 < stages.size() ? 1 : 0;
    }
  }
  return shares;
}

Prefetcher::Prefetcher(Builder& builder, const Nest& nest, size_t number, const RegisterTile& tile,
                       const Region& region, const Variant& variant)
    : builder_(builder), nest_(nest) {
  const Stage& stage = nest.program.stages[number];
  int64_t tiles = 1, passes = 1;
  for (size_t axis = 0; axis < stage.axes.size(); ++axis) {
    const int64_t extent = region.box.extents[axis];
    const int64_t count =
        ceilDiv(extent, tile.unroll[axis] * nest.forms[number].widthAlong(axis, variant));
    if (!stage.axes[axis].reduces)
      tiles *= count;
    else
      passes *= axis == tile.reductionLoops.back() ? count : extent;
  }
  for (const Fetch& fetch : region.fetches) {
    const int64_t line = lineBytes / byteWidth(nest.program.buffers[fetch.buffer].dtype);
    const bool eachPass = passes > 1 && fetch.length > tiles * longestBurst * line;
    const int64_t step = ceilDiv(fetch.length, eachPass ? tiles * passes : tiles);
    cursors_.push_back({fetch.buffer, builder.cell(fetch.start),
                        std::min(step, 4 * longestBurst * line), eachPass});
  }
  if (tile.sharesFactors)
    addWeights(number, tile, region, passes, variant);
}

/// A panel of weights is read from memory by its first register tile, and from the cache by the
/// rest. Fetching the next panel spreads that wait over all of them. Weights lie in the order of
/// use, so the last panel of a layer fetches the first of the next.
void Prefetcher::addWeights(size_t number, const RegisterTile& tile, const Region& region,
                            int64_t passes, const Variant& variant) {
  const Stage& stage = nest_.program.stages[number];
  const VectorForm& form = nest_.forms[number];
  const Access& weights = stage.term[stage.term[0].access.dependsOn(*form.axis) ? 0 : 1].access;
  const Buffer& buffer = nest_.program.buffers[weights.buffer];
  if (!buffer.packed || buffer.place != Buffer::Place::Constant || buffer.bytes() < fewestBytes)
    return;

  int64_t panel = 1, reuses = 1;
  for (size_t axis = 0; axis < stage.axes.size(); ++axis) {
    const int64_t width = tile.unroll[axis] * form.widthAlong(axis, variant),
                  extent = region.box.extents[axis];
    if (!weights.dependsOn(axis))
      reuses *= ceilDiv(extent, width);
    else
      panel *= stage.axes[axis].reduces ? extent : width;
  }
  if (reuses < 2)
    return;
  const Affine start =
      Memory(builder_, nest_.program.buffers).address(weights, {region.starts, 1}, 0) + panel;
  cursors_.push_back({weights.buffer, builder_.cell(builder_.index(start)),
                      ceilDiv(panel, passes * reuses), true});
}

void Prefetcher::advance(bool pass) {
  for (const Cursor& cursor : cursors_) {
    if (cursor.eachPass != pass)
      continue;
    const int64_t line = lineBytes / byteWidth(nest_.program.buffers[cursor.buffer].dtype);
    const bool toWrite = std::ranges::any_of(nest_.program.stages, [&](const Stage& stage) {
      return stage.target.buffer == cursor.buffer;
    });
    const Lanes next = builder_.get(cursor.next);
    for (int64_t done = 0; done < cursor.step; done += line)
      builder_.prefetch(cursor.buffer, next + builder_.index(done), toWrite);
    builder_.set(cursor.next, next + builder_.index(cursor.step));
  }
}

} // namespace graft::cpu
