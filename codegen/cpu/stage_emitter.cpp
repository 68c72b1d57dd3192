#include "codegen/cpu/stage_emitter.h"

#include "codegen/cpu/tile_emitter.h"

namespace graft::cpu {
namespace {

class StageEmitter {
public:
  explicit StageEmitter(const StageContext& context)
      : context_(context), at_(context.region.starts), extents_(context.region.box.extents) {}

  void emitLoops(size_t level = 0) {
    if (level == context_.tile.resultLoops.size())
      return emitTile(context_, at_, extents_);
    const size_t axis = context_.tile.resultLoops[level];
    const Region& region = context_.region;
    const auto emitAt = [&](const Affine& start, int64_t extent) {
      at_[axis] = start;
      extents_[axis] = extent;
      emitLoops(level + 1);
    };
    if (axis == region.box.dynamicAxis)
      return context_.builder.loop(region.first, region.end,
                                   {0, context_.stage.axes[axis].extent - 1},
                                   [&](const Affine& i) { emitAt(i, 1); });

    const int64_t width = context_.pointsAlong(axis), extent = region.box.extents[axis];
    for (int64_t done = 0; done < extent;) {
      int64_t tiles = 0;
      while (done + (tiles + 1) * width <= extent && isInterior(axis, done + tiles * width, width))
        ++tiles;
      context_.builder.loop(std::max<int64_t>(tiles, 1), [&](const Affine& i) {
        emitAt(region.starts[axis] + done + i * width, std::min(width, extent - done));
      });
      done += std::max<int64_t>(tiles, 1) * width;
    }
  }

private:
  /// Such tiles are all alike, and so can share a loop. A single point tests its guards as it runs.
  bool isInterior(size_t axis, int64_t start, int64_t width) const {
    const Stage& stage = context_.stage;
    return width == 1 || std::ranges::all_of(stage.guards, [&](const Guard& guard) {
             const auto rangeOf = [&](size_t which) {
               return which == axis ? Interval{start, start + width - 1}
                                    : Interval{0, stage.axes[which].extent - 1};
             };
             return guard.index.factorOf(axis) == 0 ||
                    guard.index.range(rangeOf).within(guard.extent);
           });
  }

  const StageContext& context_;
  Index at_;
  Ints extents_;
};

/// Where dot products are quick, or additions take the multipliers' time as on ARM, it pays that
/// sums start from a constant which is added to them. Takes that addition out.
std::optional<Access> takeStart(const Program& program, Stage& stage, const VectorForm& form,
                                const Variant& variant) {
  const bool pays = form.inWord > 1 || (variant.has(GraftNeon) && stage.isContraction());
  if (!pays || stage.term[0].dtype == DType::F16 || form.split != 1 ||
      !addsBias(program.buffers, stage))
    return std::nullopt;
  stage.value[2].op = ScalarOp::Copy;
  return stage.value[1].access;
}

} // namespace

void emitStage(Builder& builder, const Nest& nest, size_t number, const Region& region,
               const Variant& variant) {
  Stage stage = nest.program.stages[number];
  const VectorForm& form = nest.forms[number];
  const RegisterTile tile = chooseRegisterTile(nest.program, stage, form, region.box, variant);
  Prefetcher prefetcher(builder, nest, number, tile, region, variant);
  const StageContext context{builder, nest.program, stage,
                             form,    tile,         region,
                             variant, prefetcher,   takeStart(nest.program, stage, form, variant)};
  builder.scope([&] { StageEmitter(context).emitLoops(); });
}

} // namespace graft::cpu
