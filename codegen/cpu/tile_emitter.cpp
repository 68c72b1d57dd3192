#include "codegen/cpu/tile_emitter.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/expression.h"
#include "codegen/cpu/narrow.h"
#include "codegen/cpu/word_terms.h"

#include <cmath>

namespace graft::cpu {
namespace {

/// So many passes of the loop over a reducing axis.
struct Blocks {
  size_t axis;
  int64_t passes;
};

/// Whether running sums are pairs of halves, since the processor has no wider ones for such
/// factors.
bool sumsInHalves(const StageContext& context) {
  return context.form.inWord > 1 && context.stage.term[0].dtype == DType::F16 &&
         context.variant.has(GraftHalf);
}

/// A running sum's rounding error grows with its length, so a long one is added up in blocks of
/// about the square root of that length. Halves take only a few terms.
std::optional<Blocks> blocksOfSum(const StageContext& context) {
  const int64_t longestPlainSum = sumsInHalves(context) ? 48 : 5000;
  const Stage& stage = context.stage;
  const auto termsAlong = [&](size_t axis) {
    return ceilDiv(context.region.box.extents[axis],
                   context.form.widthAlong(axis, context.variant));
  };
  int64_t terms = 1;
  for (size_t axis : context.tile.reductionLoops)
    terms *= termsAlong(axis);
  if (terms <= longestPlainSum || stage.combiner != op::Combiner::Sum ||
      !isFloat(stage.term.back().dtype))
    return std::nullopt;
  int64_t left = sumsInHalves(context) ? 32 : static_cast<int64_t>(std::sqrt(terms));
  auto axis = context.tile.reductionLoops.rbegin();
  for (; termsAlong(*axis) < left; ++axis)
    left = ceilDiv(left, termsAlong(*axis));
  return Blocks{*axis, ceilDiv(left, context.tile.unroll[*axis])};
}

class TileEmitter {
public:
  TileEmitter(const StageContext& context, const Index& starts, const Ints& extents)
      : context_(context), builder_(context.builder), stage_(context.stage), form_(context.form),
        tile_(context.tile), memory_(builder_, context.program.buffers), at_(starts),
        extents_(extents), lanes_(static_cast<int>(form_.lanes(context.variant))),
        split_(static_cast<int>(form_.splitFor(context.variant))),
        vectors_(form_.axis ? ceilDiv(extents[*form_.axis], lanes_ / split_) : 1),
        blocks_(blocksOfSum(context)) {
    // A row is the vectors along the vector axis, at one point of the other axes.
    std::vector<size_t> axes = tile_.resultLoops;
    std::erase(axes, form_.axis);
    std::ranges::stable_partition(axes, [&](size_t axis) { return axis != tile_.interleaved; });
    Shape counts;
    for (size_t axis : axes)
      counts.push_back(extents[axis]);
    forEachIndex(counts, [&](const Ints& index) {
      Ints& offsets = rows_.emplace_back(stage_.axes.size(), 0);
      for (size_t i = 0; i < axes.size(); ++i)
        offsets[axes[i]] = index[i];
    });
  }

  void emit() {
    context_.prefetcher.startTile();
    if (stage_.term.empty())
      return finish();
    // A sum in blocks keeps its totals in a second set of slots.
    for (int64_t slot = 0; slot < slots() * (blocks_ ? 2 : 1); ++slot)
      accumulators_.push_back(builder_.cell(slot < slots() ? start() : identity()));
    for (int64_t slot = 0; context_.start && slot < slots(); ++slot)
      setAccumulator(slot,
                     memory_.load(*context_.start, vectorAt(slot / vectors_, slot % vectors_, 1)));
    emitGuarded(std::nullopt, [&] { emitReduction(0); });
    finish();
  }

private:
  int64_t slots() const { return std::ssize(rows_) * vectors_; }
  Lanes identity() const {
    return literal(builder_, op::identityOf(stage_.combiner, stage_.term.back().dtype), lanes_);
  }
  Lanes start() const {
    return sumsInHalves(context_) ? builder_.zeros(DType::U32, lanes_) : identity();
  }
  /// Of all the terms so far.
  Lanes total(int64_t slot) {
    const Lanes running =
        sumsInHalves(context_) ? joinHalves(accumulator(slot)) : accumulator(slot);
    return blocks_ ? combine(accumulator(slots() + slot), running) : running;
  }

  Lanes accumulator(int64_t slot) { return builder_.get(accumulators_[slot]); }
  void setAccumulator(int64_t slot, const Lanes& value) {
    builder_.set(accumulators_[slot], value);
  }
  Lanes combine(const Lanes& a, const Lanes& b) const {
    return compute(op::scalarOpOf(stage_.combiner), stage_.term.back().dtype, {a, b});
  }

  /// Vector `number` of a row, where each result has `split` lanes.
  Vector vectorAt(int64_t row, int64_t number, int split) const {
    Vector vector{at_, form_.axis || split > 1 ? lanes_ : 1, form_.axis, form_.reductionAxis,
                  split};
    for (size_t axis = 0; axis < at_.size(); ++axis)
      vector.at[axis] += rows_[row][axis];
    if (form_.axis) {
      const int64_t width = lanes_ / split, done = number * width;
      vector.at[*form_.axis] += done;
      vector.end = static_cast<int>(std::min(width, extents_[*form_.axis] - done)) * split;
    }
    return vector;
  }

  /// The guards that are the same for a whole tile, and can be tested once `axis` is known, or
  /// before any reduction.
  std::vector<const Guard*> guardsAfter(std::optional<size_t> axis) const {
    std::vector<const Guard*> guards;
    for (const Guard& guard : stage_.guards) {
      std::optional<size_t> last;
      for (size_t loop : tile_.reductionLoops)
        if (guard.index.factorOf(loop) != 0)
          last = loop;
      if (last == axis && !context_.variesInTile(guard))
        guards.push_back(&guard);
    }
    return guards;
  }

  void emitGuarded(std::optional<size_t> axis, const Builder::Body& body) {
    const auto inPadding = [&] {
      const bool before = std::exchange(padded_, true);
      if (stage_.fill != 0)
        builder_.scope(body);
      padded_ = before;
    };
    std::optional<Lanes> condition;
    for (const Guard* guard : guardsAfter(axis)) {
      const Affine index = guard->index.substitute(at_);
      const Interval range = builder_.rangeOf(index);
      if (range.outside(guard->extent))
        return inPadding();
      if (range.within(guard->extent))
        continue;
      const Lanes position = builder_.index(index);
      const Lanes place = position.bitsAs(integerType(position.bits(), false));
      const Lanes inside = place < place.integer(guard->extent);
      condition = condition ? *condition & inside : inside;
    }
    if (condition && !padded_)
      builder_.when(*condition, body, inPadding);
    else
      builder_.scope(body);
  }

  void emitReduction(size_t level) {
    if (tile_.reductionLoops.empty())
      return emitTerms(1);
    const size_t axis = tile_.reductionLoops[level];
    const bool innermost = level + 1 == tile_.reductionLoops.size();
    const int64_t extent = extents_[axis], width = context_.pointsAlong(axis);
    const auto emitPass = [&](const Affine& offset, int64_t points) {
      // Straight-line code takes a whole pass at once, unless it has a guard to test for each
      // point.
      const int64_t together = innermost && guardsAfter(axis).empty() ? points : 1;
      for (int64_t done = 0; done < points; done += together) {
        at_[axis] = context_.region.starts[axis] + offset + done;
        emitGuarded(axis, [&] { innermost ? emitTerms(together) : emitReduction(level + 1); });
      }
    };
    const auto emitPeeled = [&](int64_t first, int64_t end) {
      for (; first < end; first += width)
        emitPass(first, std::min(width, end - first));
    };
    const Interval inside = width < extent ? interiorOf(axis) : Interval{0, extent - 1};
    const int64_t passes = (inside.high + 1 - inside.low) / width;
    const auto emitWholePass = [&](const Affine& pass) {
      emitPass(pass * width + inside.low, width);
    };
    emitPeeled(0, inside.low);
    if (blocks_ && blocks_->axis == axis)
      loopInBlocks(passes, emitWholePass);
    else
      builder_.loop(passes, emitWholePass);
    emitPeeled(inside.low + passes * width, extent);
  }

  /// The points of a reducing axis at which none of the tile's points meets the padding.
  Interval interiorOf(size_t axis) const {
    const auto meetsPadding = [&](int64_t point) {
      return std::ranges::any_of(stage_.guards, [&](const Guard& guard) {
        const auto rangeOf = [&](size_t which) {
          if (which == axis)
            return Interval{point, point};
          const Interval start = builder_.rangeOf(at_[which]);
          return Interval{start.low, start.high + extents_[which] - 1};
        };
        return guard.index.factorOf(axis) != 0 && context_.variesInTile(guard) &&
               !guard.index.range(rangeOf).within(guard.extent);
      });
    };
    Interval inside{0, extents_[axis] - 1};
    while (inside.low <= inside.high && meetsPadding(inside.low))
      ++inside.low;
    while (inside.low <= inside.high && meetsPadding(inside.high))
      --inside.high;
    return inside;
  }

  /// After each block of passes, the accumulators are emptied into their totals.
  void loopInBlocks(int64_t passes, const std::function<void(const Affine&)>& body) {
    const int64_t length = blocks_->passes;
    builder_.loop(ceilDiv(passes, length), [&](const Affine& block) {
      builder_.loop(builder_.index(block * length),
                    min(builder_.index(block * length + length), builder_.index(passes)),
                    {0, passes - 1}, body);
      for (int64_t slot = 0; slot < slots(); ++slot) {
        setAccumulator(slots() + slot, total(slot));
        setAccumulator(slot, start());
      }
    });
  }

  /// Adds the terms for `points` of the innermost reduction to every accumulator. The order keeps
  /// the fewest operands in registers.
  void emitTerms(int64_t points) {
    context_.prefetcher.startPass();
    std::vector<Lanes> sums;
    for (int64_t slot = 0; slot < slots(); ++slot)
      sums.push_back(accumulator(slot));
    std::optional<WordTerms> words;
    if (form_.inWord > 1)
      words.emplace(context_, points, padded_);
    const int64_t rows = std::ssize(rows_),
                  steps = words ? words->steps() : ceilDiv(points, split_);
    const auto add = [&](int64_t row, int64_t number, int64_t step) {
      Lanes& sum = sums[row * vectors_ + number];
      const Vector vector = vectorAt(row, number, split_);
      sum = words ? words->add(sum, vector, step) : withTerm(sum, vector, step * split_, points);
    };
    if (sumsInPairs(stage_) && steps > 1 && split_ == 1)
      forEachIndex({rows, vectors_}, [&](const Ints& i) {
        Lanes& sum = sums[i[0] * vectors_ + i[1]];
        sum = combine(joinedTerms(vectorAt(i[0], i[1], 1), steps), sum);
      });
    else if (tile_.byLane)
      forEachIndex({steps, vectors_, rows}, [&](const Ints& i) { add(i[2], i[1], i[0]); });
    else if (tile_.sharesFactors && (vectors_ <= rows || steps > 1))
      forEachIndex({rows, vectors_, steps}, [&](const Ints& i) { add(i[0], i[1], i[2]); });
    else
      forEachIndex({vectors_, rows, steps}, [&](const Ints& i) { add(i[1], i[0], i[2]); });
    for (int64_t slot = 0; slot < slots(); ++slot)
      setAccumulator(slot, sums[slot]);
  }

  Lanes joinedTerms(Vector vector, int64_t count) {
    if (count == 1)
      return emitExpression(context_, stage_.term, {vector});
    const Lanes first = joinedTerms(vector, count / 2);
    vector.at[tile_.reductionLoops.back()] += count / 2;
    return combine(first, joinedTerms(vector, count - count / 2));
  }

  /// Leaves only the lanes that pass the guards which vary in the tile.
  void applyGuards(Vector& vector) const {
    for (const Guard& guard : stage_.guards) {
      if (!context_.variesInTile(guard))
        continue;
      const Affine index = guard.index.substitute(vector.at);
      const int64_t step = form_.axis ? guard.index.factorOf(*form_.axis) : 0;
      const auto fails = [&](int lane) {
        return !builder_.rangeOf(index + step * lane).within(guard.extent);
      };
      while (vector.first < vector.end && fails(vector.first))
        ++vector.first;
      while (vector.first < vector.end && fails(vector.end - 1))
        --vector.end;
    }
  }

  Lanes withTerm(const Lanes& sum, Vector vector, int64_t offset, int64_t points) {
    const int results = vector.end;
    if (!tile_.reductionLoops.empty())
      vector.at[tile_.reductionLoops.back()] += offset;
    if (points - offset < split_)
      vector.end = static_cast<int>(points - offset);
    Vector inside = vector;
    applyGuards(inside);
    const bool isPadding = padded_ || inside.first == inside.end;
    if (isPadding && stage_.fill == 0)
      return sum;

    const auto inLanesOf = [&](const Vector& real, const Lanes& value, const Lanes& otherwise) {
      if (real.first == 0 && real.end == results)
        return value;
      return shuffle({value, otherwise}, lanes_, [&](int lane) {
        return lane >= real.first && lane < real.end ? lane : lanes_ + lane;
      });
    };
    // Masking the term lets neighbouring windows share it.
    if (!stage_.isContraction())
      return combine(inLanesOf(inside, emitExpression(context_, stage_.term, {inside}), identity()),
                     sum);
    // Both factors are masked, since a zero would not cancel an infinity.
    const Lanes fill = sum.number(static_cast<double>(stage_.fill));
    const Lanes a =
        isPadding ? fill : inLanesOf(inside, factor(stage_.term[0], inside, offset, points), fill);
    const Vector& counted = stage_.fill != 0 ? vector : inside;
    return addProduct(
        a, inLanesOf(counted, factor(stage_.term[1], counted, offset, points), sum.number(0)), sum);
  }

  Lanes factor(const Operation& load, const Vector& vector, int64_t offset, int64_t points) {
    const auto widened = [&](const Vector& which) {
      return fromStored(memory_.load(load.access, which),
                        context_.program.buffers[load.access.buffer].dtype)
          .to(computedType(stage_.term.back().dtype));
    };
    if (!tile_.byLane || points < lanes_ || load.access.dependsOn(*form_.axis))
      return widened(vector);
    Vector run{vector.at, lanes_, tile_.reductionLoops.back()};
    run.at[*run.axis] += -offset;
    return shuffle({widened(run)}, lanes_, [&](int) { return static_cast<int>(offset); });
  }

  /// A row's accumulators with their split lanes joined, two vectors into one at a time.
  std::vector<Lanes> reducedRow(int64_t row) {
    std::vector<Lanes> sums;
    for (int64_t number = 0; number < vectors_; ++number)
      sums.push_back(stage_.term.empty() ? Lanes() : total(row * vectors_ + number));
    for (int split = split_; split > 1; split /= 2) {
      std::vector<Lanes> joined;
      for (size_t i = 0; i < sums.size(); i += 2) {
        const std::vector<Lanes> pair = {sums[i], sums[std::min(i + 1, sums.size() - 1)]};
        const Lanes even = shuffle(pair, lanes_, [](int lane) { return 2 * lane; });
        const Lanes odd = shuffle(pair, lanes_, [](int lane) { return 2 * lane + 1; });
        joined.push_back(combine(even, odd));
      }
      sums = joined;
    }
    if (!form_.axis && lanes_ > 1)
      sums[0] = sums[0].part(0, 1);
    return sums;
  }

  void finish() {
    std::vector<std::vector<Lanes>> sums;
    for (int64_t row = 0; row < std::ssize(rows_); ++row)
      sums.push_back(reducedRow(row));
    std::vector<Vector> vectors;
    std::vector<Lanes> reduced;
    const auto take = [&](int64_t row, int64_t number) {
      vectors.push_back(vectorAt(row, number, 1));
      reduced.push_back(sums[row][number]);
    };
    const auto flush = [&] {
      emitResults(context_, std::exchange(vectors, {}), std::exchange(reduced, {}));
    };
    if (!tile_.interleaved) {
      forEachIndex({std::ssize(sums), std::ssize(sums[0])},
                   [&](const Ints& i) { take(i[0], i[1]); });
      return flush();
    }
    const int64_t run = extents_[*tile_.interleaved],
                  spacing = strideAlong(context_.program.buffers[stage_.target.buffer],
                                        stage_.target, *form_.axis);
    forEachIndex(
        {std::ssize(sums) / run, ceilDiv(run, spacing), std::ssize(sums[0])}, [&](const Ints& i) {
          for (int64_t point = i[1] * spacing; point < std::min((i[1] + 1) * spacing, run); ++point)
            take(i[0] * run + point, i[2]);
          flush();
        });
  }

  const StageContext& context_;
  Builder& builder_;
  const Stage& stage_;
  const VectorForm& form_;
  const RegisterTile& tile_;
  Memory memory_;
  Index at_;
  const Ints& extents_;
  int lanes_, split_;
  int64_t vectors_;
  std::optional<Blocks> blocks_;
  bool padded_ = false;    ///< The terms being emitted have failed a guard.
  std::vector<Ints> rows_; ///< Each row's offset along every axis.
  std::vector<Builder::Cell> accumulators_;
};

} // namespace

void emitTile(const StageContext& context, const Index& starts, const Ints& extents) {
  context.builder.scope([&] { TileEmitter(context, starts, extents).emit(); });
}

} // namespace graft::cpu
