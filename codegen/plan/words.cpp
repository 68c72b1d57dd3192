#include "codegen/plan/words.h"

#include "codegen/plan/partition.h"
#include "codegen/stages/indices.h"

namespace graft {
namespace {

constexpr int64_t wordBytes = 4;

/// Each index stays inside its own dimension, so the buffer may be laid out in any way.
bool staysInside(const Buffer& buffer, const Stage& stage, const Access& access) {
  return std::ranges::all_of(firstAxes(access.index.size()), [&](int64_t d) {
    return staysWithin(stage, access.index[d], buffer.dimensions[d].extent);
  });
}

class Arranger {
public:
  Arranger(Program& program, int64_t lanes) : program_(program), lanes_(lanes) {}

  /// Returns the stages that must go before it.
  std::vector<Stage> arrange(Stage& stage) {
    copies_.clear();
    const int64_t terms = termsInWord(stage);
    Operation &a = stage.term[0], &b = stage.term[1];
    const std::optional<size_t> rowOfA = rowOfTerms(stage, a.access),
                                rowOfB = rowOfTerms(stage, b.access);
    if (rowOfA && bufferOf(b.access).place == Buffer::Place::Constant && isDepthwise(stage) &&
        a.access.index[*rowOfA].terms().size() == 2) {
      if (!hasOneWriterAndReader(a.access.buffer) || bufferOf(a.access).dtype != a.dtype)
        copy(a);
      cutIntoWords(bufferOf(a.access), *rowOfA, terms);
    } else if (!isByte(a.dtype) && rowOfA && rowOfB && stage.guards.empty() &&
               a.access.index[*rowOfA] == b.access.index[*rowOfB] &&
               a.access.index[*rowOfA].terms().size() == 1 &&
               a.access.index[*rowOfA].constant() == 0) {
      for (const auto& [factor, row] : {std::pair(&a, *rowOfA), {&b, *rowOfB}}) {
        copy(*factor);
        cutIntoWords(bufferOf(factor->access), row, terms);
      }
    } else {
      for (Operation* factor : {&a, &b})
        if (bufferOf(factor->access).dtype != factor->dtype && isReadInPlace(stage, factor->access))
          copy(*factor);
    }
    return std::move(copies_);
  }

private:
  Buffer& bufferOf(const Access& access) { return program_.buffers[access.buffer]; }

  std::optional<size_t> innermostAxis(const Stage& stage, const Access& access) {
    for (size_t axis : stage.axesThat(false))
      if (strideAlong(bufferOf(access), access, axis) == 1)
        return axis;
    return std::nullopt;
  }

  bool isDepthwise(const Stage& stage) {
    const std::optional<size_t> channel = innermostAxis(stage, stage.target);
    return channel && channel == innermostAxis(stage, stage.term[0].access) &&
           stage.term[1].access.dependsOn(*channel) && !stage.isGuarded(*channel);
  }

  bool isReadInPlace(const Stage& stage, const Access& load) {
    const std::optional<size_t> lanes = innermostAxis(stage, stage.target);
    return !lanes || !load.dependsOn(*lanes);
  }

  /// The innermost dimension that the sum runs along, unless its terms are neighbours already.
  std::optional<size_t> rowOfTerms(const Stage& stage, const Access& load) {
    const Buffer& buffer = bufferOf(load);
    std::optional<size_t> row;
    for (size_t d = 0; d < load.index.size(); ++d)
      for (const auto [axis, factor] : load.index[d].terms())
        if (stage.axes[axis].reduces && factor == 1 &&
            (!row || buffer.dimensions[d].stride < buffer.dimensions[*row].stride))
          row = d;
    const bool movable = buffer.place != Buffer::Place::Constant && !load.lookup &&
                         innermostAxis(stage, load) && staysInside(buffer, stage, load);
    return movable && row && buffer.dimensions[*row].stride > 1 ? row : std::nullopt;
  }

  bool hasOneWriterAndReader(size_t number) const {
    const Buffer& buffer = program_.buffers[number];
    int64_t accesses = 0;
    for (const Stage& stage : program_.stages)
      for (const Access* access : stage.accesses())
        if (access->buffer == number)
          accesses += access->lookup || !staysInside(buffer, stage, *access) ? 2 : 1;
    return buffer.place == Buffer::Place::Temporary && accesses == 2;
  }

  /// Points a factor at a copy of its buffer, in the factor's own type.
  void copy(Operation& factor) {
    const Buffer& source = bufferOf(factor.access);
    const DType from = source.dtype;
    Stage shape;
    Index index;
    for (const Dimension& dimension : source.dimensions)
      index.push_back(shape.addAxis(dimension.extent));
    const size_t copy = program_.add({factor.dtype, source.dimensions, source.elements});
    copies_.push_back(copyStage(shape.axes, from, {factor.access.buffer, index}, {copy, index}));
    factor.access.buffer = copy;
  }

  void cutIntoWords(Buffer& buffer, size_t row, int64_t terms) const {
    for (Dimension& dimension : buffer.dimensions)
      if (dimension.stride == 1 && dimension.extent > 1)
        dimension.stored = roundUp(dimension.extent, lanes_);
    Dimension& words = buffer.dimensions[row];
    words = {words.extent, 1, roundUp(words.extent, terms), terms, words.stride, /*inWords=*/true};
    compact(buffer);
  }

  Program& program_;
  int64_t lanes_;
  std::vector<Stage> copies_;
};

} // namespace

int64_t termsInWord(const Stage& stage) {
  if (!stage.isContraction())
    return 1;
  const int64_t width = byteWidth(stage.term[0].dtype);
  return width < byteWidth(stage.term[2].dtype) ? wordBytes / width : 1;
}

std::optional<size_t> dimensionInWords(const Buffer& buffer) {
  const auto found = std::ranges::find_if(buffer.dimensions, &Dimension::inWords);
  return found == buffer.dimensions.end()
             ? std::nullopt
             : std::optional<size_t>(found - buffer.dimensions.begin());
}

std::vector<Affine::Term> axesInWords(const Buffer& buffer, const Access& access) {
  const std::optional<size_t> row = dimensionInWords(buffer);
  return row ? access.index[*row].terms() : std::vector<Affine::Term>{};
}

bool movesInWords(const Buffer& buffer, const Access& access, size_t axis) {
  return std::ranges::count(axesInWords(buffer, access), axis, &Affine::Term::variable) > 0;
}

bool suitsHalves(const Program& program, const Stage& stage, DType precision,
                 const Variant& variant) {
  if (!stage.isContraction() || stage.term[2].dtype != DType::F32 || stage.term[0].access.lookup ||
      stage.term[1].access.lookup)
    return false;
  const Access &a = stage.term[0].access, &b = stage.term[1].access;
  // Products of two activations, such as attention's scores, may pass the range of fp16.
  if (precision == DType::F16 && program.buffers[b.buffer].place != Buffer::Place::Constant)
    return false;
  // Only where the processor sums in single precision does a depthwise layer gain.
  if (precision == DType::BF16 && variant.hasDotProduct(precision) && !stage.guards.empty() &&
      program.buffers[b.buffer].place == Buffer::Place::Constant)
    return true;
  // A depthwise layer has no such axis, nor have its gradients.
  return std::ranges::any_of(stage.axesThat(false),
                             [&](size_t axis) { return b.dependsOn(axis) && !a.dependsOn(axis); });
}

void arrangeWords(Program& program, DType precision, const Variant& variant) {
  Arranger arranger(program, variant.lanes());
  for (size_t number = 0; number < program.stages.size(); ++number) {
    Stage& stage = program.stages[number];
    if (precision != DType::F32 && suitsHalves(program, stage, precision, variant))
      stage.term[0].dtype = stage.term[1].dtype = precision;
    if (termsInWord(stage) == 1)
      continue;
    const std::vector<Stage> copies = arranger.arrange(stage);
    program.stages.insert(program.stages.begin() + static_cast<std::ptrdiff_t>(number),
                          copies.begin(), copies.end());
    number += copies.size();
  }
}

} // namespace graft
