#pragma once

#include "codegen/cuda/launch.h"
#include "codegen/cuda/source.h"
#include "codegen/cuda/spelling.h"

namespace graft::cuda {

/// Points of one axis that a thread handles in an unrolled loop over `counter`.
struct Lanes {
  std::optional<size_t> axis;
  int64_t count = 1;
  char counter = 'v';

  /// As an index.
  std::string index() const { return count > 1 ? std::string(1, counter) : "0"; }
};

/// Prints the loads, arithmetic and stores of one stage, for either way of mapping it to threads.
class StagePrinter {
public:
  StagePrinter(Source& source, const Launch& launch, const Launch::Step& step);

  /// Says that the variable of an axis may run past the block's extent, so that accesses test it.
  void mayOverrun(size_t axis) {
    overruns_.push_back({Affine::variable(axis), step.block.extentOf(axis)});
  }
  /// Declares the variables of `axes` from one index over them all. Each takes `counts` values,
  /// `scales` apart.
  void decode(const std::string& flat, const std::vector<size_t>& axes, const Ints& counts,
              const Ints& scales);

  std::string spell(const Affine& index, const std::vector<Lanes>& lanes = {}) const;

  /// An access to all of `lanes` in one instruction, if its layout and alignment allow.
  std::optional<std::string> loadVector(const Access& access, const Lanes& lanes,
                                        const std::vector<Lanes>& outer = {}) const;
  /// The access at the current counter of each of `lanes`; zero where that is out of bounds.
  std::string loadElement(const Operation& load, const std::vector<Lanes>& lanes) const;
  /// The tests that the current term passes, or nothing.
  std::string termCondition(const std::vector<Lanes>& lanes) const;

  /// The values of an expression's loads, by operation.
  using Loaded = std::map<size_t, std::string>;
  /// Prints each load that can be a vector of `lanes` and is not yet in `loaded`.
  void loadVectors(const Expression& expression, const Lanes& lanes,
                   const std::vector<Lanes>& outer, Loaded& loaded);
  /// Prints an expression for one point, and returns its value.
  std::string evaluate(const Expression& expression, const std::vector<Lanes>& lanes,
                       const Loaded& loaded, const std::string& reduced = {});
  /// Prints the stage's value for a vector of results, and stores it.
  void finish(const Lanes& lanes, const std::vector<Lanes>& outer, const std::string& reduced);

  Source& source;
  const Launch& launch;
  const Launch::Step& step;
  const Stage& stage;

private:
  std::vector<Guard> guardsOf(const Access& access) const;
  std::string condition(const std::vector<Guard>& guards, const std::vector<Lanes>& lanes) const;
  /// Nothing if the access cannot be a vector. Otherwise the guards that cut the vector short.
  std::optional<std::vector<Guard>> cutsOfVector(const Access& access, const Lanes& lanes) const;
  std::string offsetOf(const Access& access, const std::vector<Lanes>& lanes) const;
  std::string arguments(const Access& access, const std::vector<Lanes>& lanes) const;
  bool isFilled(const Access& access) const {
    return stage.fill != 0 && &access == &stage.term[0].access;
  }
  bool isFresh(const Access& access) const;
  std::string freshName(char prefix) { return prefix + std::to_string(names_++); }

  std::vector<Guard> overruns_;
  std::vector<std::string> values_; ///< Of the operations of the latest expression.
  int names_ = 0;
};

void printForThreads(StagePrinter& printer);
/// One instruction takes so many `words` of a column from each thread.
void printForTensorCores(StagePrinter& printer, DType precision, int64_t words);

} // namespace graft::cuda
