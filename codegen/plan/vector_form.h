#pragma once

#include "codegen/stages/stage.h"
#include "codegen/target.h"

#include <functional>

namespace graft {

/// Which of a stage's axes run along the lanes of a vector.
///
/// Lanes hold `lanes / split` results along `axis`, each with `split` partial results along
/// `reductionAxis`, which are added up at the end. A split of 2 or 4 fills the lanes of a narrow
/// layer; a split of every lane is a plain dot product. Each lane may take `inWord` narrow terms at
/// once, also along `reductionAxis`.
struct VectorForm {
  static constexpr int64_t everyLane = 0;

  std::optional<size_t> axis, reductionAxis;
  int64_t split = 1, inWord = 1;

  int64_t lanes(const Variant& variant) const {
    return axis || reductionAxis ? variant.lanes() : 1;
  }
  int64_t splitFor(const Variant& variant) const {
    return split == everyLane ? variant.lanes() : split;
  }
  /// How many points of an axis one vector holds.
  int64_t widthAlong(size_t which, const Variant& variant) const;
};

/// The fastest form, but of the vector forms that are `preferred`, if there are any.
VectorForm chooseVectorForm(const Program& program, const Stage& stage, const Variant& variant,
                            const std::function<bool(const VectorForm&)>& preferred = {});

/// The axes that reduce, outermost first.
std::vector<size_t> reductionOrder(const Program& program, const Stage& stage,
                                   const VectorForm& form);

/// Packing indexes a buffer by the stage's axes, so a window would be copied once for each tap.
bool isPackable(const Program& program, const Stage& stage, const Access& load);

/// Whether `load`, of a stage's term, is worth rearranging into the order that `form` reads it in.
bool isPacked(const Program& program, const Stage& stage, const Access& load,
              const VectorForm& form);

} // namespace graft
