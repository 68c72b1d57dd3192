#include "codegen/cpu/word_terms.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/narrow.h"
#include "codegen/plan/words.h"

namespace graft::cpu {

WordTerms::WordTerms(const StageContext& context, int64_t points, bool padded)
    : context_(context), stage_(context.stage), memory_(context.builder, context.program.buffers),
      axis_(context.form.reductionAxis.value()), points_(points), padded_(padded),
      inWord_(static_cast<int>(context.form.inWord)),
      inStep_(static_cast<int>(context.form.widthAlong(axis_, context.variant))),
      lanes_(static_cast<int>(context.variant.lanes())) {}

int64_t WordTerms::steps() const {
  return ceilDiv(points_ + (context_.tile.slidesOverWords ? inWord_ - 1 : 0), inStep_);
}

/// How far into a word of the first factor a window starts.
int64_t WordTerms::phaseOf(const Vector& vector) const {
  if (!context_.tile.slidesOverWords || padded_)
    return 0;
  const Access& load = stage_.term[0].access;
  const size_t row = dimensionInWords(context_.program.buffers[load.buffer]).value();
  const int64_t start = load.index[row].substitute(vector.at).constant();
  return start - floorDiv(start, inWord_) * inWord_;
}

/// Those that miss the padding.
WordTerms::Terms WordTerms::insideOf(const Vector& vector, Terms terms) const {
  if (padded_)
    return {};
  for (const Guard& guard : stage_.guards) {
    const auto fails = [&](int term) {
      const Affine index = guard.index.substitute(vector.at) + guard.index.factorOf(axis_) * term;
      return context_.variesInTile(guard) && !context_.builder.rangeOf(index).within(guard.extent);
    };
    while (terms.first < terms.end && fails(terms.first))
      ++terms.first;
    while (terms.first < terms.end && fails(terms.end - 1))
      --terms.end;
  }
  return terms;
}

/// The words that hold `terms`, with `otherwise` in the place of the step's other terms.
Lanes WordTerms::load(const Operation& factor, const Vector& vector, int64_t offset, Terms terms,
                      int64_t otherwise) {
  const Access& access = factor.access;
  const bool isShared = !vector.axis || !access.dependsOn(*vector.axis) || vector.split == lanes_;
  if (isShared && context_.tile.byLane && points_ == int64_t{lanes_} * inWord_) {
    Vector run{vector.at, lanes_ * inWord_, axis_};
    run.at[axis_] += -offset;
    return shuffle({memory_.load(access, run).bitsAs(DType::U32)}, lanes_,
                   [&](int) { return static_cast<int>(offset) / inWord_; });
  }
  // Only real terms need be readable, whichever are kept.
  const auto end = static_cast<int>(std::min<int64_t>(terms.end, points_ - offset));
  const Lanes all = memory_.load(
      access, isShared ? Vector{vector.at, inStep_, axis_, std::nullopt, 1, terms.first, end}
                       : Vector{vector.at, lanes_ * inWord_, vector.axis, axis_, inStep_, 0,
                                vector.end * inWord_});
  const Lanes elements = all.bitsAs(integerType(all.bits(), false));
  const Lanes kept =
      shuffle({elements.integer(-1), elements.integer(0)}, all.count(), [&](int lane) {
        return lane % inStep_ >= terms.first && lane % inStep_ < terms.end ? 0 : all.count();
      });
  const Lanes words = (elements.bitsAs(DType::U32) & kept.bitsAs(DType::U32)) |
                      (elements.integer(otherwise) & !kept).bitsAs(DType::U32);
  return shuffle({words}, lanes_, [&](int lane) { return lane % words.count(); });
}

/// Weights for a window that starts inside a word, from the two whole words that they lie in.
Lanes WordTerms::loadShifted(const Operation& weights, Vector vector, int64_t offset) {
  const int64_t first = floorDiv(offset, inWord_) * inWord_;
  const Affine start = vector.at[axis_] - offset;
  const auto wordAt = [&](int64_t place) {
    vector.at[axis_] = start + place;
    return place >= 0 && place < points_ ? load(weights, vector, place, {0, inStep_}, 0)
                                         : context_.builder.zeros(DType::U32, lanes_);
  };
  const Lanes low = wordAt(first);
  const auto bits = static_cast<int>(32 / inWord_ * (offset - first));
  return bits == 0 ? low : (low >> bits) | (wordAt(first + inWord_) << (32 - bits));
}

Lanes WordTerms::add(const Lanes& sums, Vector vector, int64_t step) {
  const int64_t offset = step * inStep_ - phaseOf(vector);
  if (offset >= points_)
    return sums;
  vector.at[axis_] += offset;
  const Terms real{static_cast<int>(std::max<int64_t>(-offset, 0)),
                   static_cast<int>(std::min<int64_t>(points_ - offset, inStep_))};
  const Terms inside = insideOf(vector, real);
  if (inside.first == inside.end && stage_.fill == 0)
    return sums;

  // Packed constants are padded with zeros, which cancel any integer.
  const Operation &x = stage_.term[0], &w = stage_.term[1];
  const Buffer& weights = context_.program.buffers[w.access.buffer];
  const bool hasZeros = weights.packed && weights.place == Buffer::Place::Constant;
  const Lanes second = context_.tile.slidesOverWords
                           ? loadShifted(w, vector, offset)
                           : load(w, vector, offset, hasZeros ? Terms{0, inStep_} : real, 0);
  if (inside.first == inside.end) {
    // So that all the sums of a tile share this product.
    const Lanes fill = context_.builder.zeros(x.dtype, lanes_ * inWord_).integer(stage_.fill);
    return sums + addProducts(sums.number(0), fill.bitsAs(DType::U32), second, x.dtype);
  }
  Terms kept = inside;
  if (isByte(x.dtype))
    kept = {inside.first > real.first ? inside.first : 0,
            inside.end < real.end ? inside.end : inStep_};
  else if (hasZeros && stage_.isGuarded(axis_)) // And any real that the tensor really holds.
    kept = insideOf(vector, {0, inStep_});
  return addProducts(sums, load(x, vector, offset, kept, stage_.fill), second, x.dtype);
}

} // namespace graft::cpu
