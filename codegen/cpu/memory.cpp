#include "codegen/cpu/memory.h"

#include "codegen/link/image.h"
#include "codegen/plan/words.h"

#include <bit>

namespace graft::cpu {

Affine Memory::address(const Access& access, const Vector& vector, int lane) {
  Affine total;
  for (size_t d = 0; d < access.index.size(); ++d) {
    const Dimension& dimension = buffers_[access.buffer].dimensions[d];
    Affine index = access.index[d].substitute(vector.at);
    if (vector.axis)
      index += access.index[d].factorOf(*vector.axis) * (lane / vector.split);
    if (vector.splitAxis)
      index += access.index[d].factorOf(*vector.splitAxis) * (lane % vector.split);
    if (dimension.period == 0) {
      total += index * dimension.stride;
    } else {
      const auto [whole, part] = builder_.divide(index, dimension.period);
      total += whole * dimension.periodStride + part * dimension.stride;
    }
  }
  return total;
}

std::optional<int64_t> Memory::strideOf(const Access& access, const Vector& vector) {
  const int steps = vector.end - 1 - vector.first;
  const bool splits = vector.splitAxis && vector.split > 1;
  const std::optional<size_t> fastest = splits ? vector.splitAxis : vector.axis;
  const int64_t stride = fastest ? strideAlong(buffers_[access.buffer], access, *fastest) : 0;
  const Affine distance =
      address(access, vector, vector.end - 1) - address(access, vector, vector.first);
  return distance == Affine(stride * steps) ? std::optional(stride) : std::nullopt;
}

bool Memory::mayRead(size_t buffer, const Affine& first, int64_t count) const {
  const Buffer& source = buffers_[buffer];
  const int64_t slack = source.exact ? 0 : LibraryImage::alignment / byteWidth(source.dtype);
  const Interval range = builder_.rangeOf(first);
  return range.low >= 0 && range.high + count <= source.elements + slack;
}

/// LLVM moves a part of a vector in powers of two, which for more than two is slower than a mask.
bool Memory::isMasked(size_t buffer, int lanes, int wanted) const {
  return builder_.variant().has(GraftAvx512) && std::popcount<unsigned>(wanted) > 2 &&
         lanes * byteWidth(buffers_[buffer].dtype) >= 16;
}

Lanes Memory::loadDense(size_t buffer, const Affine& address, int lanes) {
  return builder_.remember({address, {static_cast<int64_t>(buffer), lanes}},
                           [&] { return builder_.load(buffer, address, lanes); });
}

Lanes Memory::loadStrided(size_t buffer, const Affine& address, int64_t stride, int lanes) {
  if (stride == 1 || lanes == 1)
    return loadDense(buffer, address, lanes);
  // The second half starts one early, so that it ends on the last element wanted.
  const Lanes low = loadDense(buffer, address, lanes),
              high = loadDense(buffer, address + (lanes - 1), lanes);
  return shuffle({low, high}, lanes,
                 [&](int lane) { return 2 * lane + (2 * lane >= lanes ? 1 : 0); });
}

Lanes Memory::load(const Access& access, const Vector& vector) {
  const size_t buffer = access.buffer;
  const Affine start = address(access, vector, vector.first);
  const auto real = [&](int lane) {
    return std::clamp(lane, vector.first, vector.end - 1) - vector.first;
  };
  const Builder::Key key{
      start,
      {static_cast<int64_t>(buffer), vector.lanes, vector.first, vector.end, vector.split,
       vector.axis ? strideAlong(buffers_[buffer], access, *vector.axis) : 0,
       vector.splitAxis ? strideAlong(buffers_[buffer], access, *vector.splitAxis) : 0}};
  return builder_.remember(key, [&] {
    if (vector.split > 1 && vector.split < vector.lanes && !access.dependsOn(*vector.axis))
      return shuffle({loadDense(buffer, start, vector.split)}, vector.lanes,
                     [&](int lane) { return lane % vector.split; });
    const std::optional<int64_t> stride = strideOf(access, vector);
    if (stride == 0)
      return shuffle({loadDense(buffer, start, 1)}, vector.lanes, real);
    if (stride == 1 || stride == 2) {
      const Affine origin = start - *stride * vector.first;
      if (mayRead(buffer, origin, *stride * (vector.lanes - 1) + 1))
        return loadStrided(buffer, origin, *stride, vector.lanes);
      // The first real lane is in the buffer, so what follows it is at worst in the slack.
      if (stride == 1 && !buffers_[buffer].exact &&
          vector.lanes * byteWidth(buffers_[buffer].dtype) <= LibraryImage::alignment)
        return shuffle({loadDense(buffer, start, vector.lanes)}, vector.lanes,
                       [&](int lane) { return std::max(lane - vector.first, 0); });
      if (stride == 1 && isMasked(buffer, vector.lanes, vector.end - vector.first))
        return builder_.loadPart(buffer, origin, vector.lanes, vector.first, vector.end);
      return shuffle({loadStrided(buffer, start, *stride, vector.end - vector.first)}, vector.lanes,
                     real);
    }
    std::vector<Lanes> elements;
    for (int lane = vector.first; lane < vector.end; ++lane)
      elements.push_back(loadDense(buffer, address(access, vector, lane), 1));
    return shuffle(elements, vector.lanes, real);
  });
}

bool Memory::mayOverwriteSpareLanes(const Access& access, const Vector& vector) const {
  for (size_t d = 0; d < access.index.size(); ++d) {
    if (access.index[d].factorOf(*vector.axis) == 0)
      continue;
    const Dimension& dimension = buffers_[access.buffer].dimensions[d];
    const Affine index = access.index[d].substitute(vector.at);
    return index.isConstant() && index.constant() + vector.end == dimension.extent &&
           index.constant() + vector.lanes <= dimension.stored &&
           (dimension.period == 0 ||
            index.constant() % dimension.period + vector.lanes <= dimension.period);
  }
  return false;
}

void Memory::store(const Access& access, const Vector& vector, const Lanes& value) {
  if (strideOf(access, vector) == 1) {
    const int lanes = mayOverwriteSpareLanes(access, vector) ? vector.lanes : vector.end;
    if (isMasked(access.buffer, vector.lanes, lanes))
      builder_.storePart(access.buffer, address(access, vector, 0), value, lanes);
    else
      builder_.store(access.buffer, address(access, vector, 0), value.part(0, lanes));
    return;
  }
  for (int lane = 0; lane < vector.end; ++lane)
    builder_.store(access.buffer, address(access, vector, lane), value.part(lane, 1));
}

void Memory::storeAll(const Access& access, const std::vector<Vector>& vectors,
                      const Lanes& values) {
  const int lanes = vectors[0].lanes, count = static_cast<int>(vectors.size());
  const auto isWhole = [&](int i) {
    return values.bits() < 32 && lanes > 1 && strideOf(access, vectors[i]) == 1 &&
           (vectors[i].end == lanes || mayOverwriteSpareLanes(access, vectors[i]));
  };
  for (int first = 0, run = 1; first < count; first += run, run = 1) {
    while (first + run < count && isWhole(first) && isWhole(first + run) &&
           address(access, vectors[first + run], 0) ==
               address(access, vectors[first], 0) + run * lanes)
      ++run;
    const Lanes part = values.part(first * lanes, run * lanes);
    if (run == 1)
      store(access, vectors[first], part);
    else
      builder_.store(access.buffer, address(access, vectors[first], 0), part);
  }
}

void Memory::storeInterleaved(const Access& access, const std::vector<Vector>& vectors, size_t axis,
                              const Lanes& values) {
  const Vector& vector = vectors[0];
  // A row's last word may have room for more.
  const int count = static_cast<int>(vectors.size()),
            spacing = static_cast<int>(strideAlong(buffers_[access.buffer], access, *vector.axis));
  const Affine start = address(access, vector, 0);
  Vector last = vector;
  last.at[axis] += spacing - 1;
  if (address(access, last, vector.end - 1) - start != Affine(spacing * vector.end - 1))
    return storeAll(access, vectors, values);
  const bool overruns =
      dimensionInWords(buffers_[access.buffer]) && mayOverwriteSpareLanes(access, vector);
  builder_.store(access.buffer, start,
                 shuffle({values}, spacing * (overruns ? vector.lanes : vector.end), [&](int lane) {
                   return lane % spacing % count * vector.lanes + lane / spacing;
                 }));
}

} // namespace graft::cpu
