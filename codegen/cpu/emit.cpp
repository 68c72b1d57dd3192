#include "codegen/cpu/emit.h"

#include "codegen/cpu/arithmetic.h"
#include "codegen/cpu/prefetch.h"
#include "codegen/link/machine_code.h"

namespace graft::cpu {
namespace {

/// The parameters of a step's function.
enum Parameter : uint8_t { Bases, Operands, Scratch, FirstTask, EndTask };

/// The loop over a thread's tasks, and in each tile the part of each stage that belongs to it.
class NestEmitter {
public:
  NestEmitter(const Nest& nest, const Variant& variant, llvm::IRBuilderBase& code)
      : nest_(nest), variant_(variant), builder_(code, variant) {}

  void emit() {
    bindBuffers();
    if (nest_.tiling.empty())
      emitStages({});
    else
      builder_.loop(task(FirstTask), task(EndTask), {0, nest_.tasks() - 1},
                    [&](const Affine& number) { emitTask(number); });
  }

private:
  struct Tile {
    std::vector<Lanes> numbers; ///< Along each tiled dimension.
    Affine strip;
    Lanes startsStrip;
    Lanes isWarm; ///< The tile before it was this thread's, and left its rows in scratch.
    Lanes isLast; ///< Of this thread's.
  };

  llvm::Value* parameter(Parameter which) {
    return builder_.code().GetInsertBlock()->getParent()->getArg(which);
  }
  Lanes task(Parameter which) {
    return Lanes{parameter(which), DType::I32, &builder_}.to(builder_.indexType());
  }

  void bindBuffers() {
    llvm::IRBuilderBase& code = builder_.code();
    const auto word = [&](Parameter table, llvm::Value* index) {
      return code.CreateLoad(code.getInt64Ty(),
                             code.CreateGEP(code.getInt64Ty(), parameter(table), index));
    };
    uint64_t field = 0;
    for (const Buffer& buffer : nest_.program.buffers) {
      llvm::Value *base = parameter(Scratch), *offset = code.getInt64(buffer.number);
      if (buffer.place != Buffer::Place::Scratch) {
        base = code.CreateIntToPtr(word(Bases, word(Operands, code.getInt64(field++))),
                                   code.getPtrTy());
        offset = word(Operands, code.getInt64(field++));
      }
      builder_.addBuffer(code.CreatePtrAdd(base, offset), storedType(buffer.dtype));
    }
  }

  void emitTask(const Affine& current) {
    const size_t stripLevel = stripLevelOf(nest_.tiling);
    Tile tile{std::vector<Lanes>(nest_.tiling.size())};
    Affine outer;
    std::tie(outer, tile.strip) = builder_.divide(current, nest_.strips());
    for (size_t level = stripLevel; level-- > 0;) {
      const auto [rest, number] = builder_.divide(outer, nest_.tiling[level].tiles);
      tile.numbers[level] = builder_.index(number);
      outer = rest;
    }
    const int64_t tiles = nest_.tiling[stripLevel].tiles;
    const Affine first = tile.strip * nest_.stripTiles;
    const auto emitTile = [&](const Affine& number) {
      tile.numbers[stripLevel] = builder_.index(number);
      tile.startsStrip = builder_.index(number) == builder_.index(first);
      tile.isWarm = (builder_.index(0) < tile.numbers[stripLevel]) &
                    !(tile.startsStrip & (builder_.index(current) == task(FirstTask)));
      tile.isLast = (builder_.index(current + 1) == task(EndTask)) &
                    (builder_.index(number + 1) == builder_.index(first + nest_.stripTiles));
      emitInnerTiles(tile, stripLevel + 1);
    };
    if (nest_.stripTiles == 1)
      emitTile(first);
    else
      builder_.loop(builder_.index(first),
                    min(builder_.index(first + nest_.stripTiles), builder_.index(tiles)),
                    {0, tiles - 1}, emitTile);
  }

  void emitInnerTiles(Tile tile, size_t level) {
    if (level == nest_.tiling.size())
      return emitStages(tile);
    const Lanes inLast = tile.isLast;
    builder_.loop(nest_.tiling[level].tiles, [&](const Affine& number) {
      tile.isLast =
          inLast & (builder_.index(number + 1) == builder_.index(nest_.tiling[level].tiles));
      tile.numbers[level] = builder_.index(number);
      tile.isWarm = builder_.index(0) < tile.numbers[level];
      emitInnerTiles(tile, level + 1);
    });
  }

  void emitStages(const Tile& tile) {
    const auto fetches = shareStreams(builder_, nest_, tile.numbers, tile.isLast, variant_);
    for (size_t number = 0; number < nest_.program.stages.size(); ++number) {
      const Stage& stage = nest_.program.stages[number];
      Region region{Index(stage.axes.size()), boxOf(stage, number, nest_.tiling)};
      region.fetches = fetches[number];
      for (size_t level = 0; level < nest_.tiling.size(); ++level) {
        if (!nest_.tiling[level].spans[number].reduces)
          continue;
        const bool inStrips = level == stripLevelOf(nest_.tiling);
        if (inStrips)
          region.strip = tile.strip;
        const Lanes starts = inStrips ? tile.startsStrip : tile.numbers[level] == builder_.index(0);
        region.startsStrip = region.startsStrip ? *region.startsStrip & starts : starts;
      }
      emitRegion(number, tile, region, 0);
    }
  }

  /// Narrows `region` by each tiled dimension from `level` on. A ragged last tile gets its own
  /// code.
  void emitRegion(size_t number, const Tile& tile, Region region, size_t level) {
    if (level == nest_.tiling.size())
      return emitStage(builder_, nest_, number, region, variant_);
    const Span& span = nest_.tiling[level].spans[number];
    const int64_t extent = nest_.program.stages[number].axes[span.axis].extent;
    const Lanes& position = tile.numbers[level];
    if (span.slides()) {
      const Lanes start = position * builder_.index(span.step);
      region.first = select(tile.isWarm, start + builder_.index(span.ahead),
                            max(start - builder_.index(span.behind), builder_.index(0)));
      region.end = min(start + builder_.index(span.step + span.ahead), builder_.index(extent));
      return emitRegion(number, tile, region, level + 1);
    }
    const int64_t whole = extent / span.step;
    const auto emitWhole = [&] {
      region.starts[span.axis] = builder_.variable(position, {0, whole - 1}) * span.step;
      emitRegion(number, tile, region, level + 1);
    };
    if (extent % span.step == 0)
      return emitWhole();
    builder_.when(position < builder_.index(whole), emitWhole, [&] {
      region.starts[span.axis] = whole * span.step;
      region.box.extents[span.axis] = extent % span.step;
      emitRegion(number, tile, region, level + 1);
    });
  }

  const Nest& nest_;
  const Variant& variant_;
  Builder builder_;
};

/// The plan has fixed the loops, vectors and registers, so LLVM has only to tidy up.
constexpr const char* passes =
    "function(mem2reg,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),early-cse<memssa>,simplifycfg)";

std::unique_ptr<MachineCode> build(const Nest& nest, const std::string& symbol,
                                   const Variant& variant) {
  auto machine = std::make_unique<MachineCode>(variant.architecture(), variant.features);
  llvm::IRBuilder<>& code = machine->code;
  llvm::Type *pointer = code.getPtrTy(), *integer = code.getInt32Ty();
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(integer, {pointer, pointer, pointer, integer, integer}, false),
      llvm::Function::ExternalLinkage, symbol, machine->module);
  function->setDoesNotThrow();
  code.SetInsertPoint(llvm::BasicBlock::Create(machine->context, "", function));
  NestEmitter(nest, variant, code).emit();
  code.CreateRet(code.getInt32(0));
  machine->optimise(passes);
  return machine;
}

} // namespace

std::string emitObject(const Nest& nest, const std::string& symbol, const Variant& variant) {
  return build(nest, symbol, variant)->object();
}

std::string emitAssembly(const Nest& nest, const std::string& symbol, const Variant& variant) {
  return build(nest, symbol, variant)->assembly();
}

} // namespace graft::cpu
