#include "codegen/cuda/stage_printer.h"

#include "codegen/cuda/activations.h"
#include "codegen/stages/indices.h"

#include <bit>
#include <ranges>

namespace graft::cuda {

bool isAligned(const Affine& index, const Lanes& lanes) {
  return index.constant() % lanes.count == 0 &&
         std::ranges::all_of(index.terms(), [&](const Affine::Term& term) {
           return term.variable == lanes.axis || term.factor % lanes.count == 0;
         });
}

StagePrinter::StagePrinter(Source& source, const Launch& launch, const Launch::Step& step)
    : source(source), launch(launch), step(step), stage(step.block.stage),
      guards(launch.buffers, step.block, step.mapping) {}

void StagePrinter::decode(const std::string& flat, const std::vector<size_t>& axes,
                          const Ints& counts, const Ints& scales) {
  const Ints divisors = rowMajorStrides(counts);
  std::vector<std::string> declarations;
  for (size_t i = 0; i < axes.size(); ++i) {
    std::string value = flat;
    if (divisors[i] > 1)
      value += fmt::format(" / {}", divisors[i]);
    if (i > 0)
      value += fmt::format(" % {}", counts[i]);
    if (scales[i] > 1)
      value += fmt::format(" * {}", scales[i]);
    declarations.push_back(fmt::format("i{} = {}", axes[i], i > 0 && counts[i] == 1 ? "0" : value));
  }
  if (axes.empty())
    return;
  source.line("const int {};", fmt::join(declarations, ", "));
  flattened_[axes.back()] = {flat, axes, counts, scales};
}

std::string StagePrinter::spell(const Affine& index, const std::vector<Lanes>& lanes) const {
  std::string text;
  const auto add = [&](int64_t factor, const std::string& name) {
    text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    const int64_t size = std::abs(factor);
    text += name.empty() ? std::to_string(size)
            : size == 1  ? name
                         : fmt::format("{} * {}", size, name);
  };
  // Axes that lie end to end need not be told apart.
  std::vector<size_t> joined;
  for (const auto& [last, flat] : flattened_) {
    const int64_t unit = index.factorOf(last) * flat.scales.back();
    const Ints divisors = rowMajorStrides(flat.counts);
    if (unit != 0 && flat.axes.size() > 1 &&
        std::ranges::all_of(firstAxes(flat.axes.size()), [&](int64_t i) {
          return (i > 0 && flat.counts[i] == 1) ||
                 index.factorOf(flat.axes[i]) * flat.scales[i] == unit * divisors[i];
        })) {
      add(unit, fmt::format("int({})", flat.name));
      joined.append_range(flat.axes);
    }
  }
  for (const Affine::Term& term : index.terms()) {
    const size_t own = step.block.ownAxes;
    if (!std::ranges::contains(joined, term.variable))
      add(term.factor, term.variable < own ? fmt::format("i{}", term.variable)
                                           : fmt::format("tile{}", term.variable - own));
    for (const Lanes& lane : lanes)
      if (lane.axis == term.variable && lane.count > 1)
        add(term.factor, lane.index());
  }
  if (index.constant() != 0 || text.empty())
    add(index.constant(), "");
  return text;
}

std::string StagePrinter::condition(const std::vector<Guard>& tests,
                                    const std::vector<Lanes>& lanes) const {
  std::vector<std::string> texts;
  for (const Guard& guard : tests) {
    const std::string index = spell(guard.index, lanes);
    const std::string test = stage.rangeOf(guard.index).low < 0
                                 ? fmt::format("within({}, {})", index, guard.extent)
                                 : fmt::format("{} < {}", index, guard.extent);
    if (!std::ranges::contains(texts, test))
      texts.push_back(test);
  }
  return fmt::format("{}", fmt::join(texts, " && "));
}

std::string StagePrinter::offsetOf(const Access& access, const std::vector<Lanes>& lanes) const {
  const Buffer& buffer = launch.buffers[access.buffer];
  std::string offset = spell(addressOf(buffer, access), lanes);
  if (access.lookup)
    offset += fmt::format(" + {} * {}", strideOfLookup(buffer, access),
                          values_[access.lookup->operation]);
  return offset;
}

std::string StagePrinter::arguments(const Access& access, const std::vector<Lanes>& lanes) const {
  std::string inside = condition(guards.of(access), lanes);
  if (!inside.empty() && isFilled(access))
    inside += fmt::format(", {}", stage.fill);
  return fmt::format("b{}, {}{}", access.buffer, offsetOf(access, lanes),
                     inside.empty() ? "" : ", " + inside);
}

bool StagePrinter::isFresh(const Access& access) const {
  return step.phase == Phase::Last && &access == &stage.term[0].access;
}

std::optional<std::vector<Guard>> StagePrinter::cutsOfVector(const Access& access,
                                                             const Lanes& lanes) const {
  const Buffer& buffer = launch.buffers[access.buffer];
  const Affine address = addressOf(buffer, access);
  // The caller promises no alignment.
  if (lanes.count == 1 || !std::has_single_bit<uint64_t>(lanes.count) || buffer.exact ||
      access.lookup || isFresh(access) || (isFilled(access) && stage.isGuarded(*lanes.axis)) ||
      address.factorOf(*lanes.axis) != 1 || !isAligned(address, lanes))
    return std::nullopt;
  std::vector<Guard> cuts;
  for (const Guard& guard : guards.of(access)) {
    const int64_t factor = guard.index.factorOf(*lanes.axis);
    if (factor != 0 && (factor != 1 || !isAligned(guard.index, lanes)))
      return std::nullopt;
    if (factor != 0 && guard.extent % lanes.count != 0)
      cuts.push_back(guard);
  }
  return cuts;
}

std::optional<std::string> StagePrinter::loadVector(const Access& access, const Lanes& lanes,
                                                    const std::vector<Lanes>& outer) const {
  const std::optional<std::vector<Guard>> cuts = cutsOfVector(access, lanes);
  if (!cuts)
    return std::nullopt;
  std::string text = fmt::format("loadPack<{}>({})", lanes.count, arguments(access, outer));
  // Spare results are thrown away, but spare terms would be added in.
  if (stage.axes[*lanes.axis].reduces)
    for (const Guard& cut : *cuts)
      text = fmt::format("keepFirst({}, {})", spell(Affine(cut.extent) - cut.index, outer), text);
  return text;
}

std::string StagePrinter::loadElement(const Operation& load,
                                      const std::vector<Lanes>& lanes) const {
  return fmt::format("{}({})", isFresh(load.access) ? "loadFresh" : "load",
                     arguments(load.access, lanes));
}

void StagePrinter::loadVectors(const Expression& expression, const Lanes& lanes,
                               const std::vector<Lanes>& outer, Loaded& loaded) {
  for (size_t number = 0; number < expression.size(); ++number) {
    if (expression[number].kind != Operation::Kind::Load || loaded.contains(number))
      continue;
    if (const std::optional<std::string> vector =
            loadVector(expression[number].access, lanes, outer)) {
      const std::string name = freshName('x');
      source.line("const auto {} = {};", name, *vector);
      loaded[number] = fmt::format("widen({}.at[{}])", name, lanes.index());
    }
  }
}

void StagePrinter::loadWindows(const Lanes& across, const Lanes& down, const Lanes& along,
                               Loaded& loaded) {
  if (down.count == 1 || along.count == 1)
    return;
  for (const auto& [number, load] : std::views::enumerate(stage.term)) {
    if (load.kind != Operation::Kind::Load || load.access.lookup)
      continue;
    Index indices = load.access.index;
    for (const Guard& guard : guards.of(load.access))
      indices.push_back(guard.index);
    const auto slides = std::ranges::find(
        indices, 1, [&](const Affine& index) { return index.factorOf(*along.axis); });
    const int64_t stride = slides == indices.end() ? 0 : slides->factorOf(*down.axis);
    if (stride <= 0 || stride > along.count ||
        std::ranges::any_of(indices, [&](const Affine& index) {
          return index.factorOf(*down.axis) != stride * index.factorOf(*along.axis);
        }))
      continue;
    const Lanes window{along.axis, stride * (down.count - 1) + along.count, along.counter};
    const std::string name = freshName('x');
    const Lanes lanes = declare(name, load, across, window.count);
    source.unrolled(window.index(), window.count, [&] {
      loadInto(fmt::format("{}[{}]", name, window.index()), load, lanes, window);
    });
    loaded[number] = fmt::format("widen({}[{} * {} + {}].at[{}])", name, stride, down.index(),
                                 along.index(), lanes.index());
  }
}

std::string StagePrinter::evaluate(const Expression& expression, const std::vector<Lanes>& lanes,
                                   const Loaded& loaded, const std::string& reduced) {
  values_.clear();
  for (const Operation& operation : expression) {
    if (startsFromBias_ && &expression == &stage.value && values_.size() < 3) {
      values_.push_back(reduced);
      continue;
    }
    std::vector<std::string> operands;
    for (size_t operand : operation.operands)
      operands.push_back(values_[operand]);
    const DType from =
        operands.empty() ? operation.dtype : expression[operation.operands.back()].dtype;
    std::string value;
    switch (operation.kind) {
    case Operation::Kind::Literal:
      values_.push_back(literalOf(operation.literal));
      continue;
    case Operation::Kind::Reduced:
      values_.push_back(reduced);
      continue;
    case Operation::Kind::Load:
      value = loaded.contains(values_.size()) ? loaded.at(values_.size())
                                              : loadElement(operation, lanes);
      break;
    case Operation::Kind::Cast:
      value = castOf(operands[0], from, operation.dtype);
      break;
    case Operation::Kind::BitCast:
      value = fmt::format("bitCast<{}>({}({}))", typeName(operation.dtype), typeName(from),
                          operands[0]);
      break;
    case Operation::Kind::RoundTo:
      value =
          castOf(fmt::format("nearbyint({}) + {}", operands[0], operation.literal.integers()[0]),
                 from, operation.dtype);
      break;
    case Operation::Kind::Apply:
      if (const std::optional<size_t> factor = saturatedFactor(expression, operation))
        operands[1] = fmt::format("__saturatef({})", values_[*factor]);
      value =
          formulaOf(operation.op, operation.dtype == DType::I32 ? operation.dtype : from, operands);
    }
    values_.push_back(freshName('t'));
    source.line("const {} {} = {};", computedTypeName(operation.dtype), values_.back(), value);
  }
  return values_.back();
}

Lanes StagePrinter::declare(const std::string& name, const Operation& load, const Lanes& across,
                            int64_t count) {
  const Lanes lanes = across.axis && load.access.dependsOn(*across.axis) ? across : Lanes{};
  source.line("Pack<{}, {}> {}[{}];",
              cutsOfVector(load.access, lanes) ? typeName(launch.buffers[load.access.buffer].dtype)
                                               : computedTypeName(load.dtype),
              lanes.count, name, count);
  return lanes;
}

void StagePrinter::loadInto(const std::string& pack, const Operation& load, const Lanes& lanes,
                            const Lanes& outer) {
  if (const std::optional<std::string> vector = loadVector(load.access, lanes, {outer}))
    return source.line("{} = {};", pack, *vector);
  source.unrolled(lanes.index(), lanes.count, [&] {
    source.line("{}.at[{}] = {};", pack, lanes.index(), loadElement(load, {outer, lanes}));
  });
}

} // namespace graft::cuda
