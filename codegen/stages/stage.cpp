#include "codegen/stages/stage.h"

namespace graft {

Buffer Buffer::of(const Type& type) {
  const Shape stored = type.storedShape();
  const Ints strides = type.strides();
  Buffer buffer{.dtype = type.dtype, .elements = elementCount(stored)};
  for (size_t axis = 0; axis < stored.size(); ++axis)
    buffer.dimensions.push_back({type.shape[axis], strides[axis], stored[axis]});
  return buffer;
}

bool Access::dependsOn(size_t axis) const {
  return std::ranges::any_of(index, [&](const Affine& i) { return i.factorOf(axis) != 0; });
}

double operationCount(const Expression& expression) {
  constexpr double lookupCost = 8;
  double count = 0;
  for (const Operation& operation : expression)
    if (operation.kind == Operation::Kind::Apply || operation.kind == Operation::Kind::Cast)
      count += std::max(infoOf(operation.op).cost, 1);
    else if (operation.kind == Operation::Kind::RoundTo)
      count += 2;
    else if (operation.access.lookup)
      count += lookupCost;
  return count;
}

bool lookupVaries(const Expression& expression, const Access& access, size_t axis) {
  if (!access.lookup)
    return false;
  std::vector<bool> varies;
  const auto inputVaries = [&](size_t input) -> bool { return varies[input]; };
  for (const Operation& operation : std::span(expression).first(access.lookup->operation + 1))
    varies.push_back(operation.kind == Operation::Kind::Reduced ||
                     operation.access.dependsOn(axis) ||
                     (operation.access.lookup && inputVaries(operation.access.lookup->operation)) ||
                     std::ranges::any_of(operation.operands, inputVaries));
  return varies.back();
}

Affine Stage::addAxis(int64_t extent, bool reduces) {
  if (extent == 1)
    return 0;
  axes.push_back({extent, reduces});
  return Affine::variable(axes.size() - 1);
}

Index Stage::addAxes(const Shape& extents) {
  Index index;
  for (int64_t extent : extents)
    index.push_back(addAxis(extent));
  return index;
}

void Stage::addGuard(const Affine& index, int64_t extent) {
  if (!rangeOf(index).within(extent))
    guards.push_back({index, extent});
}

Interval Stage::rangeOf(const Affine& index) const {
  return index.range([&](size_t axis) { return Interval{0, axes[axis].extent - 1}; });
}

bool Stage::isGuarded(size_t axis) const {
  return std::ranges::any_of(guards, [&](const Guard& g) { return g.index.factorOf(axis) != 0; });
}

bool Stage::isContraction() const {
  using enum Operation::Kind;
  return combiner == op::Combiner::Sum && term.size() == 3 && term[0].kind == Load &&
         term[1].kind == Load && term[2].kind == Apply && term[2].op == ScalarOp::Mul;
}

std::vector<size_t> Stage::axesThat(bool reduce) const {
  std::vector<size_t> found;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    if (axes[axis].reduces == reduce)
      found.push_back(axis);
  return found;
}

int64_t Stage::points() const {
  int64_t count = 1;
  for (const Axis& axis : axes)
    count *= axis.extent;
  return count;
}

std::vector<const Access*> Stage::loads() const {
  std::vector<const Access*> found;
  for (const Expression* expression : {&term, &value})
    for (const Operation& operation : *expression)
      if (operation.kind == Operation::Kind::Load)
        found.push_back(&operation.access);
  return found;
}

std::vector<const Access*> Stage::accesses() const {
  std::vector<const Access*> found = loads();
  found.push_back(&target);
  return found;
}

int64_t strideAlong(const Buffer& buffer, const Access& access, size_t axis) {
  int64_t stride = 0;
  for (size_t d = 0; d < access.index.size(); ++d)
    stride += access.index[d].factorOf(axis) * buffer.dimensions[d].stride;
  return stride;
}

int64_t strideOfLookup(const Buffer& buffer, const Access& access) {
  int64_t stride = 0;
  for (size_t d = 0; access.lookup && d < access.index.size(); ++d)
    stride += access.lookup->steps[d] * buffer.dimensions[d].stride;
  return stride;
}

bool addsBias(const std::vector<Buffer>& buffers, const Stage& stage) {
  using enum Operation::Kind;
  const Expression& value = stage.value;
  if (stage.combiner != op::Combiner::Sum || value.size() < 3 || value[0].kind != Reduced ||
      value[1].kind != Load || value[2].kind != Apply || value[2].op != ScalarOp::Add ||
      value[2].operands != std::vector<size_t>{0, 1})
    return false;
  const auto readsEither = [](const Operation& each) {
    return std::ranges::any_of(each.operands, [](size_t operand) { return operand < 2; }) ||
           (each.access.lookup && each.access.lookup->operation < 2);
  };
  const Buffer& added = buffers[value[1].access.buffer];
  return added.place == Buffer::Place::Constant && byteWidth(added.dtype) >= 4 &&
         std::ranges::count_if(value, readsEither) == 1;
}

Stage copyStage(std::vector<Axis> axes, DType dtype, Access from, Access to) {
  return {.axes = std::move(axes),
          .target = std::move(to),
          .value = {{.kind = Operation::Kind::Load, .dtype = dtype, .access = std::move(from)}}};
}

} // namespace graft
