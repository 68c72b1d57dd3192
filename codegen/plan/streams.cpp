#include "codegen/plan/streams.h"

#include "codegen/plan/words.h"

namespace graft {
namespace {

/// One for each plane of a planar picture. None unless runs are all that the tile touches.
std::vector<Stream> streamsOf(const Buffer& buffer, const Stage& stage, size_t number,
                              const Access& access, const std::vector<TiledDimension>& tiling) {
  Stream stream{access.buffer};
  std::vector<bool> isTiled(stage.axes.size());
  for (const TiledDimension& dimension : tiling) {
    const Span& span = dimension.spans[number];
    stream.strides.push_back(span.step * strideAlong(buffer, access, span.axis));
    isTiled[span.axis] = true;
  }
  // Runs lie along the tiled axis that is closest in memory, which need not advance first.
  const auto level = std::ranges::min_element(tiling, {}, [&](const TiledDimension& dimension) {
    const int64_t stride = strideAlong(buffer, access, dimension.spans[number].axis);
    return stride > 0 ? stride : maxElements;
  });
  const Span& inner = level->spans[number];
  const int64_t rowStride = strideAlong(buffer, access, inner.axis);
  if (stream.strides.back() <= 0 ||
      (&*level != &tiling.back() && tiling.back().spans[number].step > 1))
    return {};
  stream.length = inner.step * rowStride;
  stream.first = stream.strides.back() + inner.ahead * rowStride;
  constexpr int64_t mostPlanes = 4;
  std::vector<Stream> streams{stream};
  for (size_t axis = 0; axis < stage.axes.size(); ++axis) {
    const int64_t stride = strideAlong(buffer, access, axis), extent = stage.axes[axis].extent;
    const bool isPlane =
        !isTiled[axis] && std::abs(stride) >= rowStride * stage.axes[inner.axis].extent;
    if ((isTiled[axis] && stride < rowStride) ||
        (isPlane && (streams.size() > 1 || extent > mostPlanes)))
      return {};
    for (int64_t plane = 1; isPlane && plane < extent; ++plane)
      streams.emplace_back(stream).first += plane * stride;
  }
  return streams;
}

} // namespace

std::vector<Stream> findStreams(const Program& program, std::span<const Stage> stages,
                                const std::vector<TiledDimension>& tiling, int64_t cacheBytes,
                                const std::set<size_t>& inScratch) {
  std::vector<Stream> streams;
  int64_t bytes = 0;
  for (size_t number = 0; number < stages.size() && !tiling.empty(); ++number)
    for (const Access* access : stages[number].accesses()) {
      const Buffer& buffer = program.buffers[access->buffer];
      // No earlier layer leaves a constant or the caller's tensors in the cache.
      const bool isCold = buffer.place == Buffer::Place::Constant || buffer.exact;
      const int64_t smallest = isCold ? cacheBytes / 16 : cacheBytes;
      if (buffer.place == Buffer::Place::Scratch || inScratch.contains(access->buffer) ||
          access->lookup || buffer.packed || dimensionInWords(buffer) ||
          buffer.bytes() < smallest ||
          std::ranges::count(streams, access->buffer, &Stream::buffer) > 0)
        continue;
      for (const Stream& stream : streamsOf(buffer, stages[number], number, *access, tiling)) {
        streams.push_back(stream);
        bytes += stream.length * byteWidth(buffer.dtype);
      }
    }
  return 2 * bytes <= cacheBytes ? streams : std::vector<Stream>{};
}

} // namespace graft
