#include "codegen/cpu/lookup.h"

namespace graft::cpu {
namespace {

bool variesInLanes(const Expression& expression, const Access& access, const Vector& vector) {
  return (vector.axis && lookupVaries(expression, access, *vector.axis)) ||
         (vector.split > 1 && lookupVaries(expression, access, vector.splitAxis.value()));
}

Vector laneOf(const Vector& vector, int lane) {
  Vector single{vector.at, 1};
  if (vector.axis)
    single.at[*vector.axis] += lane / vector.split;
  if (vector.splitAxis)
    single.at[*vector.splitAxis] += lane % vector.split;
  return single;
}

/// A plain access, in which the position is one more axis of `vector`.
Access settle(Builder& builder, Access access, Vector& vector, const Lanes& position) {
  const Lookup lookup = std::exchange(access.lookup, {}).value();
  for (size_t d = 0; d < access.index.size(); ++d)
    access.index[d] += Affine::variable(vector.at.size()) * lookup.steps[d];
  vector.at.push_back(builder.variable(position, {0, lookup.extent - 1}));
  return access;
}

} // namespace

Lanes loadLookedUp(const StageContext& context, const Expression& expression, const Access& access,
                   const Vector& vector, const Lanes& positions) {
  Memory memory(context.builder, context.program.buffers);
  const auto load = [&](Vector part, int lane) {
    const Access settled = settle(context.builder, access, part, positions.part(lane, 1));
    return memory.load(settled, part);
  };
  if (!variesInLanes(expression, access, vector))
    return load(vector, vector.first);
  std::vector<Lanes> elements;
  for (int lane = vector.first; lane < vector.end; ++lane)
    elements.push_back(load(laneOf(vector, lane), lane));
  return shuffle(elements, vector.lanes, [&](int lane) {
    return std::clamp(lane, vector.first, vector.end - 1) - vector.first;
  });
}

void storeLookedUp(const StageContext& context, const Vector& vector, const Lanes& positions,
                   const Lanes& value) {
  const Stage& stage = context.stage;
  Memory memory(context.builder, context.program.buffers);
  const auto store = [&](Vector part, int lane, const Lanes& stored) {
    const Access settled = settle(context.builder, stage.target, part, positions.part(lane, 1));
    memory.store(settled, part, stored);
  };
  if (!variesInLanes(stage.value, stage.target, vector))
    return store(vector, 0, value);
  for (int lane = 0; lane < vector.end; ++lane)
    store(laneOf(vector, lane), lane, value.part(lane, 1));
}

} // namespace graft::cpu
