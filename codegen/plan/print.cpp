#include "codegen/plan/plan.h"

#include <fmt/format.h>

namespace graft {
namespace {

std::string spell(const Affine& index) {
  std::string text;
  for (const Affine::Term& term : index.terms())
    text += fmt::format("{}{}i{}", term.factor < 0 ? "-" : "+",
                        std::abs(term.factor) == 1 ? "" : fmt::format("{}*", std::abs(term.factor)),
                        term.variable);
  if (index.constant() != 0 || text.empty())
    text += fmt::format("{:+}", index.constant());
  return text.substr(text[0] == '+' ? 1 : 0);
}

template <typename Items, typename Spell>
std::string spellEach(const Items& items, Spell spellOne) {
  std::string text;
  for (const auto& item : items)
    text += (text.empty() ? "" : ", ") + spellOne(item);
  return text;
}

std::string spell(const Access& access) {
  const std::optional<Lookup>& lookup = access.lookup;
  return fmt::format("b{}[{}{}]", access.buffer,
                     spellEach(access.index, [](const Affine& i) { return spell(i); }),
                     lookup ? fmt::format("; %{}<{} times {}", lookup->operation, lookup->extent,
                                          toString(lookup->steps))
                            : "");
}

std::string spell(const Operation& operation) {
  const std::string operands =
      spellEach(operation.operands, [](size_t i) { return fmt::format("%{}", i); });
  switch (operation.kind) {
  case Operation::Kind::Load:
    return spell(operation.access);
  case Operation::Kind::Literal:
    return fmt::format("{} {}", toString(operation.dtype),
                       isFloat(operation.dtype) ? fmt::to_string(operation.literal.reals()[0])
                                                : fmt::to_string(operation.literal.integers()[0]));
  case Operation::Kind::Reduced:
    return fmt::format("reduced {}", toString(operation.dtype));
  case Operation::Kind::Cast:
    return fmt::format("{}({})", toString(operation.dtype), operands);
  case Operation::Kind::BitCast:
    return fmt::format("{} bits({})", toString(operation.dtype), operands);
  case Operation::Kind::RoundTo:
    return fmt::format("{} level({}{:+})", toString(operation.dtype), operands,
                       operation.literal.integers()[0]);
  case Operation::Kind::Apply:
    break;
  }
  return fmt::format("{}({})", infoOf(operation.op).name, operands);
}

std::string spell(const Expression& expression) {
  return spellEach(expression, [](const Operation& operation) { return spell(operation); });
}

std::string spell(const Buffer& buffer) {
  const auto spellDimension = [](const Dimension& d) {
    return fmt::format("{}{}*{}{}", d.extent,
                       d.stored != d.extent ? fmt::format("({})", d.stored) : "", d.stride,
                       d.period != 0 ? fmt::format(" %{}*{}{}", d.period, d.periodStride,
                                                   d.inWords ? " in words" : "")
                                     : "");
  };
  std::string_view place = buffer.exact ? "caller's" : "memory";
  if (buffer.place == Buffer::Place::Constant)
    place = "constant";
  if (buffer.place == Buffer::Place::Scratch)
    place = "scratch";
  return fmt::format("{}{} {}[{}], {} bytes", buffer.packed ? "packed " : "", place,
                     toString(buffer.dtype), spellEach(buffer.dimensions, spellDimension),
                     buffer.bytes());
}

std::string_view classOf(const Stage& stage) {
  if (stage.term.empty())
    return "map";
  return stage.isContraction() ? "contraction" : "reduction";
}

std::string spellAxes(const Nest& nest, size_t number) {
  const Stage& stage = nest.program.stages[number];
  return spellEach(firstAxes(stage.axes.size()), [&](size_t axis) {
    std::string text = fmt::format("{}i{}<{}",
                                   stage.axes[axis].reduces    ? "reduce "
                                   : axis == stage.orderedAxis ? "ordered "
                                                               : "",
                                   axis, stage.axes[axis].extent);
    for (size_t level = 0; level < nest.tiling.size(); ++level)
      if (const Span& span = nest.tiling[level].spans[number]; span.axis == axis)
        text += fmt::format(" by {} in t{}{}", span.step, level,
                            span.slides() ? fmt::format(" sliding -{}+{}", span.behind, span.ahead)
                                          : "");
    return text;
  });
}

std::string spellRegisters(const Nest& nest, size_t number, const Variant& variant) {
  const Stage& stage = nest.program.stages[number];
  const VectorForm& form = nest.forms[number];
  const RegisterTile tile =
      chooseRegisterTile(nest.program, stage, form, boxOf(stage, number, nest.tiling), variant);
  std::vector<size_t> loops = tile.resultLoops;
  loops.insert(loops.end(), tile.reductionLoops.begin(), tile.reductionLoops.end());
  return spellEach(loops, [&](size_t axis) {
    const bool inLanes = axis == form.axis || axis == form.reductionAxis;
    const int64_t inWord = axis == form.reductionAxis ? form.inWord : 1;
    return fmt::format(
        "i{} x{}{}{}", axis, tile.unroll[axis],
        inLanes ? fmt::format(" of {} lanes", form.widthAlong(axis, variant) / inWord) : "",
        inWord > 1 ? fmt::format(" of {} {}", inWord, toString(stage.term[0].dtype)) : "");
  });
}

} // namespace

std::string printNest(const Nest& nest, const Variant& variant) {
  std::string text = fmt::format(
      "nest for {} on {}: tiles [{}], {} tasks, {} bytes of scratch\n", variant.name,
      platformOf(variant.architecture()).name,
      spellEach(nest.tiling, [](const TiledDimension& d) { return std::to_string(d.tiles); }),
      nest.tasks(), nest.scratchBytes);
  for (size_t buffer = 0; buffer < nest.program.buffers.size(); ++buffer)
    text += fmt::format("  b{}: {}\n", buffer, spell(nest.program.buffers[buffer]));
  for (const Stream& stream : nest.streams)
    text += fmt::format("  b{} is fetched a tile ahead\n", stream.buffer);
  for (size_t number = 0; number < nest.program.stages.size(); ++number) {
    const Stage& stage = nest.program.stages[number];
    text += fmt::format("  {} over {}\n", classOf(stage), spellAxes(nest, number));
    text += fmt::format("    loops {}\n", spellRegisters(nest, number, variant));
    if (!stage.term.empty())
      text += fmt::format("    {} of {}\n", toString(stage.combiner), spell(stage.term));
    for (const Guard& guard : stage.guards)
      text += fmt::format("    where 0 <= {} < {}\n", spell(guard.index), guard.extent);
    if (stage.fill != 0)
      text += fmt::format("    or else with {}\n", stage.fill);
    text += fmt::format("    {} = {}\n", spell(stage.target), spell(stage.value));
  }
  return text;
}

} // namespace graft
