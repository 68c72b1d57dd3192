#pragma once

#include "codegen/stages/affine.h"
#include "compiler/ops.h"

#include <set>

// A region, lowered: loops over buffers, with nothing left of the ops or fusions that they came
// from and nothing yet of any target.

namespace graft {

/// Element i lies at `i * stride`. With a period, at `i % period * stride + i / period *
/// periodStride`: blocks of packed weights or, with no period stride, a tile or a ring of rows.
struct Dimension {
  int64_t extent;
  int64_t stride;
  int64_t stored; ///< The extent with padding, which may be overwritten with anything.
  int64_t period = 0;
  int64_t periodStride = 0;
  /// Its period is one word of a dot product, and the other dimensions step over whole words.
  bool inWords = false;
};

struct Buffer {
  enum class Place : uint8_t {
    Operand,   ///< The region's operand `number`.
    Result,    ///< The region's result `number`.
    Constant,  ///< `value`, which lies in the library's weights.
    Temporary, ///< Shared by the threads, for as long as the kernel runs.
    Scratch,   ///< A CPU thread's own, `number` bytes into its scratch, or a GPU block's shared
               ///< memory.
    Counters,  ///< Zero when a context is created, and again whenever the kernel ends.
  };

  DType dtype;
  std::vector<Dimension> dimensions;
  int64_t elements; ///< As stored.
  Place place = Place::Temporary;
  int64_t number = 0;
  Array value;
  /// The caller's memory, where not one byte past the end may be read.
  bool exact = false;
  /// Laid out for the one stage that reads it.
  bool packed = false;
  /// A constant with an infinity or a NaN in it, which even a zero cannot cancel.
  bool hasNonFinite = false;
  /// For a constant that several entries read: how it has been packed so far, in a back end's own
  /// terms. Packing it in one of these ways adds no copy to the library.
  std::set<Ints>* packings = nullptr;

  static Buffer of(const Type& type);
  int64_t bytes() const { return elements * byteWidth(dtype); }
};

/// The part of an access that data decides.
struct Lookup {
  size_t operation; ///< Gives an `i32` from 0 up to `extent`. A target's is in the stage's value.
  int64_t extent;
  Ints steps; ///< What each unit of it adds to each dimension's index.

  bool operator==(const Lookup&) const = default;
};

/// One index for each dimension, over a stage's axes. Where a reshape merged dimensions that lie
/// end to end, the innermost one's index runs past its extent and the others are zero.
struct Access {
  size_t buffer;
  Index index;
  std::optional<Lookup> lookup;

  /// Leaving the lookup aside.
  bool dependsOn(size_t axis) const;
  bool operator==(const Access&) const = default;
};

struct Operation {
  enum class Kind : uint8_t {
    Load,
    Literal,
    Reduced, ///< The result of the stage's reduction.
    Apply,
    Cast,
    BitCast,
    RoundTo, ///< With `literal` as its zero point.
  };

  Kind kind;
  DType dtype;
  ScalarOp op = ScalarOp::Copy;
  std::vector<size_t> operands; ///< Earlier operations.
  Access access;
  Array literal;
};

/// Its value is that of its last operation.
using Expression = std::vector<Operation>;

/// Roughly how many instructions its arithmetic takes.
double operationCount(const Expression& expression);

/// Whether the position that an access of an expression looks up can change along an axis.
bool lookupVaries(const Expression& expression, const Access& access, size_t axis);

/// A term counts only where `0 <= index < extent`. This is how a window meets its padding.
struct Guard {
  Affine index;
  int64_t extent;

  bool operator==(const Guard&) const = default;
};

/// No axis has an extent below 2.
struct Axis {
  int64_t extent;
  bool reduces;
};

/// For each point of the axes that do not reduce: `target = value`, where `value` may use the
/// combination of `term` over the axes that do.
struct Stage {
  std::vector<Axis> axes;
  Access target;
  Expression value;
  Expression term; ///< Empty if there is no reduction.
  op::Combiner combiner = op::Combiner::Sum;
  std::vector<Guard> guards;
  /// Unless this is 0, a term that fails a guard does count, with this as its first factor.
  int64_t fill = 0;
  /// Its points may store the same element, so one thread takes them, in order.
  std::optional<size_t> orderedAxis;

  /// Returns the new axis as an index, which is plain zero for an extent of 1.
  Affine addAxis(int64_t extent, bool reduces = false);
  Index addAxes(const Shape& extents);
  /// Keeps only a guard that can fail.
  void addGuard(const Affine& index, int64_t extent);

  Interval rangeOf(const Affine& index) const;
  bool isGuarded(size_t axis) const;
  /// A sum of products of two loads.
  bool isContraction() const;
  std::vector<size_t> axesThat(bool reduce) const;
  int64_t points() const;
  /// Those of `term`, then those of `value`.
  std::vector<const Access*> loads() const;
  /// The loads, then the target.
  std::vector<const Access*> accesses() const;

  /// The same, to change them.
  template <typename Visit>
  void forEachAccess(Visit visit) {
    for (Expression* expression : {&term, &value})
      for (Operation& operation : *expression)
        if (operation.kind == Operation::Kind::Load)
          visit(operation.access);
    visit(target);
  }
};

/// How far in memory one step along a stage's axis moves, within a period.
int64_t strideAlong(const Buffer& buffer, const Access& access, size_t axis);

/// The same for one unit of the access's lookup.
int64_t strideOfLookup(const Buffer& buffer, const Access& access);

/// Whether the value starts by adding a wide constant to the sum, and uses neither again, so that
/// the sum could start from it. The constant is operation 1, and the addition is operation 2.
bool addsBias(const std::vector<Buffer>& buffers, const Stage& stage);

/// A stage that copies one access to another.
Stage copyStage(std::vector<Axis> axes, DType dtype, Access from, Access to);

/// Stages in an order that computes each buffer before it is read.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Stage> stages;

  size_t add(Buffer buffer) {
    buffers.push_back(std::move(buffer));
    return buffers.size() - 1;
  }
};

} // namespace graft
