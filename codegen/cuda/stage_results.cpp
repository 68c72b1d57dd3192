// The part of StagePrinter that fetches what results need, and stores them.

#include "codegen/cuda/activations.h"
#include "codegen/cuda/stage_printer.h"

#include <ranges>

namespace graft::cuda {

void StagePrinter::fetch(const ResultTile& tile, size_t operation) {
  const Operation& load = stage.value[operation];
  const bool eachRow =
      std::ranges::any_of(tile.rowAxes, [&](size_t axis) { return load.access.dependsOn(axis); });
  const Lanes down = eachRow ? tile.down : Lanes{};
  const std::string name = freshName('x'), pack = fmt::format("{}[{}]", name, down.index());
  const Lanes lanes = declare(name, load, tile.across, down.count);
  const auto print = [&] { loadInto(pack, load, lanes, down); };
  eachRow ? tile.forEachRow(print) : print();
  fetched_[operation] = fmt::format("widen({}.at[{}])", pack, lanes.index());
}

void StagePrinter::fetchAll(const ResultTile& tile) {
  for (const auto& [number, load] : std::views::enumerate(stage.value))
    if (load.kind == Operation::Kind::Load && !load.access.lookup && !fetched_.contains(number) &&
        launch.buffers[load.access.buffer].place != Buffer::Place::Scratch)
      fetch(tile, number);
}

std::string StagePrinter::begin(const ResultTile& tile) {
  if (step.mapping.fetch == Fetch::BeforeSums)
    fetchAll(tile);
  startsFromBias_ = step.mapping.split == 1 && addsBias(launch.buffers, stage) &&
                    stage.value[1].dtype == stage.term.back().dtype;
  if (!startsFromBias_)
    return literalOf(op::identityOf(stage.combiner, stage.term.back().dtype));
  if (!fetched_.contains(1))
    fetch(tile, 1);
  return fetched_[1];
}

void StagePrinter::finish(const ResultTile& tile, const std::string& reduced) {
  if (step.mapping.fetch != Fetch::EachRow)
    fetchAll(tile);
  tile.forEachRow([&] { store(tile, reduced); });
}

void StagePrinter::store(const ResultTile& tile, const std::string& reduced) {
  const Lanes& lanes = tile.across;
  const std::vector<Lanes> outer = {tile.down};
  const Access& target = stage.target;
  const Buffer& buffer = launch.buffers[target.buffer];
  const std::optional<std::vector<Guard>> cuts = cutsOfVector(target, lanes);
  const auto isZeroed = [&](const Guard& guard) { return guards.isZeroed(guard); };
  const bool asVector = cuts && (cuts->empty() || (step.block.paddedAxis == lanes.axis &&
                                                   step.block.padding >= lanes.count &&
                                                   std::ranges::none_of(*cuts, isZeroed)));
  std::vector<Guard> stored, kept;
  std::ranges::partition_copy(guards.of(target), std::back_inserter(kept),
                              std::back_inserter(stored), isZeroed);
  const std::vector<Lanes> all = {tile.down, lanes};
  const std::string_view type = typeName(buffer.dtype);

  Loaded loaded = fetched_;
  loadVectors(stage.value, lanes, outer, loaded);
  if (asVector)
    source.line("Pack<{}, {}> results;", type, lanes.count);
  // Rounding and a ReLU are one instruction for two halves.
  const std::optional<size_t> rectified =
      asVector && isFloat(buffer.dtype) && byteWidth(buffer.dtype) == 2
          ? rectifiedOperand(stage.value)
          : std::nullopt;
  source.unrolled(lanes.index(), lanes.count, [&] {
    const std::string last = evaluate(stage.value, all, loaded, reduced),
                      value = fmt::format("{}({})", type, rectified ? values_[*rectified] : last);
    if (asVector)
      return source.line("results.at[{}] = {};", lanes.index(), value);
    source.when(condition(stored, all), [&] {
      source.line("b{}[{}] = {};", target.buffer, offsetOf(target, all),
                  kept.empty()
                      ? value
                      : fmt::format("{} ? {} : {}(0.0F)", condition(kept, all), value, type));
    });
  });
  if (!asVector)
    return;
  source.when(condition(stored, outer), [&] {
    source.line("storePack(b{}, {}, {}{});", target.buffer, offsetOf(target, outer),
                rectified ? "rectify(results)" : "results",
                kept.empty() ? "" : ", " + condition(kept, outer));
  });
}

} // namespace graft::cuda
