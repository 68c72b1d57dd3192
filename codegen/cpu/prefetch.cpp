#include "codegen/cpu/prefetch.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/memory.h"

namespace graft::cpu {
namespace {

constexpr int64_t lineBytes = 64;
/// Less than this arrives before a prefetch would help.
constexpr int64_t fewestBytes = 32 << 10;

} // namespace

WeightPrefetcher::WeightPrefetcher(Builder& builder, const Nest& nest, size_t number,
                                   const RegisterTile& tile, const Region& region,
                                   const Variant& variant)
    : builder_(builder), nest_(nest) {
  if (!tile.sharesFactors)
    return;
  const Stage& stage = nest.program.stages[number];
  const VectorForm& form = nest.forms[number];
  const Access& weights = stage.term[stage.term[0].access.dependsOn(*form.axis) ? 0 : 1].access;
  const Buffer& buffer = nest.program.buffers[weights.buffer];
  if (!buffer.packed || buffer.place != Buffer::Place::Constant || buffer.bytes() < fewestBytes)
    return;

  int64_t panel = 1, passes = 1, reuses = 1;
  for (size_t axis = 0; axis < stage.axes.size(); ++axis) {
    const int64_t width = tile.unroll[axis] * form.widthAlong(axis, variant),
                  extent = region.box.extents[axis];
    if (!weights.dependsOn(axis))
      reuses *= ceilDiv(extent, width);
    else
      panel *= stage.axes[axis].reduces ? extent : width;
    if (stage.axes[axis].reduces)
      passes *= axis == tile.reductionLoops.back() ? ceilDiv(extent, width) : extent;
  }
  if (reuses < 2)
    return;
  weights_ = &weights;
  step_ = ceilDiv(panel, passes * reuses);
  start_ = Memory(builder, nest.program.buffers).address(weights, {region.starts, 1}, 0) + panel;
}

void WeightPrefetcher::around(const Builder::Body& loops) {
  if (weights_ == nullptr)
    return builder_.scope(loops);
  cursor_ = builder_.freshName("cursor");
  const ir::Stmt body = builder_.collect([&] {
    builder_.emit(ir::Store::make(cursor_, Halide::cast<int64_t>(builder_.expr(start_)), 0, {},
                                  ir::const_true(), {}));
    loops();
  });
  builder_.emit(ir::Allocate::make(cursor_, Halide::Int(64), Halide::MemoryType::Register, {},
                                   ir::const_true(), body));
}

void WeightPrefetcher::advance() {
  if (weights_ == nullptr)
    return;
  const Halide::Type element = storedType(nest_.program.buffers[weights_->buffer].dtype);
  const Expr base = ir::Variable::make(Halide::Handle(), Memory::nameOf(weights_->buffer));
  const Expr cursor =
      builder_.let(ir::Load::make(Halide::Int(64), cursor_, 0, {}, {}, ir::const_true(), {}));
  for (int64_t done = 0; done < step_; done += lineBytes / element.bytes())
    builder_.emit(ir::Evaluate::make(ir::Call::make(
        element, ir::Call::prefetch, {base, cursor + int32(done), 1, 1}, ir::Call::Intrinsic)));
  builder_.emit(ir::Store::make(cursor_, cursor + int32(step_), 0, {}, ir::const_true(), {}));
}

} // namespace graft::cpu
