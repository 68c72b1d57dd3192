#include "codegen/cpu/memory.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/link/image.h"

namespace graft::cpu {
namespace {

Expr rampFrom(const Expr& first, int lanes) {
  return lanes == 1 ? first : ir::Ramp::make(first, 1, lanes);
}

} // namespace

Expr shuffle(const std::vector<Expr>& vectors, int lanes, const std::function<int(int)>& pick) {
  if (vectors.size() == 1 && vectors[0].type().is_scalar())
    return lanes == 1 ? vectors[0] : ir::Broadcast::make(vectors[0], lanes);
  std::vector<int> picks(lanes);
  bool changes = vectors.size() > 1 || vectors[0].type().lanes() != lanes;
  for (int lane = 0; lane < lanes; ++lane)
    changes |= (picks[lane] = pick(lane)) != lane;
  return changes ? ir::Shuffle::make(vectors, picks) : vectors[0];
}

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

Expr Memory::loadDense(size_t buffer, const Affine& address, int lanes) {
  return builder_.remember({address, {static_cast<int64_t>(buffer), lanes}}, [&] {
    return ir::Load::make(storedType(buffers_[buffer].dtype).with_lanes(lanes), nameOf(buffer),
                          rampFrom(builder_.expr(address), lanes), {}, {}, ir::const_true(lanes),
                          {});
  });
}

Expr Memory::loadStrided(size_t buffer, const Affine& address, int64_t stride, int lanes) {
  if (stride == 1 || lanes == 1)
    return loadDense(buffer, address, lanes);
  // The second half starts one early, so that it ends on the last element wanted.
  const Expr low = loadDense(buffer, address, lanes),
             high = loadDense(buffer, address + (lanes - 1), lanes);
  return shuffle({low, high}, lanes,
                 [&](int lane) { return 2 * lane + (2 * lane >= lanes ? 1 : 0); });
}

Expr Memory::load(const Access& access, const Vector& vector) {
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
      return shuffle({loadStrided(buffer, start, *stride, vector.end - vector.first)}, vector.lanes,
                     real);
    }
    std::vector<Expr> elements;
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

void Memory::storeDense(size_t buffer, const Affine& address, const Expr& value) {
  const int lanes = value.type().lanes();
  builder_.emit(ir::Store::make(nameOf(buffer), value, rampFrom(builder_.expr(address), lanes), {},
                                ir::const_true(lanes), {}));
}

void Memory::store(const Access& access, const Vector& vector, const Expr& value) {
  if (strideOf(access, vector) == 1) {
    const int lanes = mayOverwriteSpareLanes(access, vector) ? vector.lanes : vector.end;
    storeDense(access.buffer, address(access, vector, 0), shuffle({value}, lanes, std::identity()));
    return;
  }
  for (int lane = 0; lane < vector.end; ++lane)
    storeDense(access.buffer, address(access, vector, lane),
               shuffle({value}, 1, [&](int) { return lane; }));
}

void Memory::storeInterleaved(const Access& access, Vector vector, size_t axis,
                              const std::vector<Expr>& values) {
  const int count = static_cast<int>(values.size());
  const Affine start = address(access, vector, 0);
  Vector last = vector;
  last.at[axis] += count - 1;
  if (address(access, last, vector.end - 1) - start == Affine(count * vector.end - 1)) {
    storeDense(access.buffer, start, shuffle(values, count * vector.end, [&](int lane) {
                 return lane % count * vector.lanes + lane / count;
               }));
    return;
  }
  for (const Expr& value : values) {
    store(access, vector, value);
    vector.at[axis] += 1;
  }
}

} // namespace graft::cpu
