#include "codegen/plan/vector_form.h"

#include "codegen/plan/register_tile.h"
#include "codegen/plan/words.h"
#include "codegen/stages/indices.h"

#include <cmath>

namespace graft {
namespace {

/// The points of the stage's axes that an access depends on.
int64_t pointsRead(const Stage& stage, const Access& load) {
  int64_t points = 1;
  for (size_t axis = 0; axis < stage.axes.size(); ++axis)
    if (load.dependsOn(axis))
      points *= stage.axes[axis].extent;
  return points;
}

/// Packing ignores guards, and behind a view an index need not look like the guard that bounds it.
bool staysInside(const Buffer& buffer, const Stage& stage, const Access& load) {
  return stage.guards.empty() || stage.rangeOf(addressOf(buffer, load)).within(buffer.elements);
}

/// A few partial sums to a result need one factor to be packed for them, and the other to be shared
/// by all the results and contiguous along the reduction.
bool canSplit(const Program& program, const Stage& stage, const VectorForm& form) {
  const auto isShared = [&](const Access& load) {
    return !load.dependsOn(*form.axis) &&
           strideAlong(program.buffers[load.buffer], load, *form.reductionAxis) == 1;
  };
  const auto pairs = [&](const Access& shared, const Access& packed) {
    return isShared(shared) && packed.dependsOn(*form.reductionAxis) &&
           isPacked(program, stage, packed, form);
  };
  return stage.isContraction() &&
         stage.axes[*form.reductionAxis].extent % (form.split * form.inWord) == 0 &&
         (pairs(stage.term[0].access, stage.term[1].access) ||
          pairs(stage.term[1].access, stage.term[0].access));
}

/// Whether a factor's terms lie in words, or will once it is packed.
bool hasWords(const Program& program, const Stage& stage, const Operation& factor,
              const VectorForm& form) {
  const Access& load = factor.access;
  const Buffer& buffer = program.buffers[load.buffer];
  if (load.lookup || !load.dependsOn(*form.reductionAxis))
    return false;
  if (isPacked(program, stage, load, form))
    return true;
  if (buffer.dtype != factor.dtype || strideAlong(buffer, load, *form.reductionAxis) != 1)
    return false;
  if (dimensionInWords(buffer) && form.split != 1)
    return false;
  return form.split == VectorForm::everyLane || !load.dependsOn(*form.axis) ||
         (dimensionInWords(buffer) && strideAlong(buffer, load, *form.axis) == form.inWord);
}

/// The forms that run along a reduction, with each of `splits` in turn.
std::vector<VectorForm> formsAlongReductions(const Program& program, const Stage& stage,
                                             int64_t lanes, int64_t inWord, const Ints& splits) {
  const auto isPossible = [&](const VectorForm& form) {
    if (form.axis && stage.isGuarded(*form.axis))
      return false;
    return form.split == 1 || (!stage.isGuarded(*form.reductionAxis) &&
                               (form.split == VectorForm::everyLane ||
                                (4 * form.split <= lanes && canSplit(program, stage, form))));
  };
  std::vector<VectorForm> forms;
  for (size_t reduction : stage.axesThat(true)) {
    forms.push_back({std::nullopt, reduction, VectorForm::everyLane, inWord});
    for (size_t axis : stage.axesThat(false))
      for (int64_t split : splits)
        forms.push_back({axis, reduction, split, inWord});
  }
  std::erase_if(forms, std::not_fn(isPossible));
  return forms;
}

/// Of forms that cost the same, the first is chosen.
std::vector<VectorForm> possibleForms(const Program& program, const Stage& stage, int64_t lanes) {
  std::vector<VectorForm> forms;
  if (const int64_t inWord = termsInWord(stage); inWord > 1)
    forms = formsAlongReductions(program, stage, lanes, inWord, {1, 2, 4, VectorForm::everyLane});
  std::erase_if(forms, [&](const VectorForm& form) {
    return !hasWords(program, stage, stage.term[0], form) ||
           !hasWords(program, stage, stage.term[1], form);
  });
  for (size_t axis : stage.axesThat(false))
    if (axis != stage.orderedAxis)
      forms.push_back({axis});
  std::ranges::copy(formsAlongReductions(program, stage, lanes, 1, {VectorForm::everyLane, 2, 4}),
                    std::back_inserter(forms));
  forms.emplace_back(); // One point at a time, which is all that a stage without axes can do.
  return forms;
}

/// What packing at run time adds: about a cycle for each element, or two if it is split.
double packingCycles(const Program& program, const Stage& stage, const VectorForm& form) {
  double cycles = 0;
  for (const Operation& operation : stage.term)
    if (operation.kind == Operation::Kind::Load &&
        program.buffers[operation.access.buffer].place != Buffer::Place::Constant &&
        isPacked(program, stage, operation.access, form))
      cycles += static_cast<double>(pointsRead(stage, operation.access)) * (form.split > 1 ? 2 : 1);
  return cycles;
}

} // namespace

int64_t VectorForm::widthAlong(size_t which, const Variant& variant) const {
  if (which == axis)
    return variant.lanes() / splitFor(variant);
  return which == reductionAxis ? splitFor(variant) * inWord : 1;
}

bool isPackable(const Program& program, const Stage& stage, const Access& load) {
  const Buffer& buffer = program.buffers[load.buffer];
  const auto isWindow = [&](const Affine& index) {
    return std::ranges::find(stage.guards, index, &Guard::index) != stage.guards.end();
  };
  return !buffer.packed && !dimensionInWords(buffer) &&
         pointsRead(stage, load) <= buffer.elements && std::ranges::none_of(load.index, isWindow) &&
         staysInside(buffer, stage, load);
}

bool isPacked(const Program& program, const Stage& stage, const Access& load,
              const VectorForm& form) {
  const std::optional<size_t> along =
      form.split == VectorForm::everyLane ? form.reductionAxis : form.axis;
  if (!stage.isContraction() || !along || !load.dependsOn(*along) ||
      !isPackable(program, stage, load))
    return false;
  const Buffer& buffer = program.buffers[load.buffer];
  return buffer.place == Buffer::Place::Constant ||
         (form.split != VectorForm::everyLane &&
          (form.split > 1 || form.inWord > 1 || strideAlong(buffer, load, *along) != 1));
}

std::vector<size_t> reductionOrder(const Program& program, const Stage& stage,
                                   const VectorForm& form) {
  // In the order that the first operand lies in memory, unless packing will change that.
  const Access* leader = nullptr;
  for (const Operation& operation : stage.term)
    if (leader == nullptr && operation.kind == Operation::Kind::Load &&
        !program.buffers[operation.access.buffer].packed &&
        !isPacked(program, stage, operation.access, form))
      leader = &operation.access;
  std::vector<size_t> order = stage.axesThat(true);
  std::ranges::stable_sort(order, std::greater(), [&](size_t axis) {
    if (axis == form.reductionAxis)
      return int64_t{-1};
    return leader != nullptr ? std::abs(strideAlong(program.buffers[leader->buffer], *leader, axis))
                             : 0;
  });
  return order;
}

VectorForm chooseVectorForm(const Program& program, const Stage& stage, const Variant& variant,
                            const std::function<bool(const VectorForm&)>& preferred) {
  std::vector<VectorForm> forms = possibleForms(program, stage, variant.lanes());
  const auto isPreferred = [&](const VectorForm& form) {
    return preferred && form.lanes(variant) > 1 && preferred(form);
  };
  if (std::ranges::any_of(forms, isPreferred))
    std::erase_if(forms, std::not_fn(isPreferred));
  return std::ranges::min(forms, {}, [&](const VectorForm& form) {
    // A split product reads more bytes for each multiply-add, so it must clearly save lanes.
    const double splitPenalty =
        stage.isContraction() ? 1 + 0.04 * std::log2(form.splitFor(variant)) : 1;
    return splitPenalty *
               chooseRegisterTile(program, stage, form, Box::whole(stage), variant).cycles +
           packingCycles(program, stage, form);
  });
}

} // namespace graft
