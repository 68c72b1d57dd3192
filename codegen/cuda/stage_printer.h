#pragma once

#include "codegen/cuda/guards.h"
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

/// Whether `index` is a multiple of `lanes.count` at the first lane of every vector.
bool isAligned(const Affine& index, const Lanes& lanes);

/// The results that one thread finishes together: a vector in each of some rows.
struct ResultTile {
  Lanes across, down;
  std::vector<size_t> rowAxes;
  /// Prints a loop over the rows, in which the variables of the result's axes are declared.
  std::function<void(const Source::Body&)> forEachRow;
};

/// Prints the loads, arithmetic and stores of one stage, for either way of mapping it to threads.
class StagePrinter {
public:
  StagePrinter(Source& source, const Launch& launch, const Launch::Step& step);

  /// Declares the variables of `axes` from one index over them all. Each takes `counts` values,
  /// `scales` apart. The index is unsigned, which is quicker to divide.
  void decode(const std::string& flat, const std::vector<size_t>& axes, const Ints& counts,
              const Ints& scales);

  std::string spell(const Affine& index, const std::vector<Lanes>& lanes = {}) const;

  /// An access to all of `lanes` in one instruction, if its layout and alignment allow.
  std::optional<std::string> loadVector(const Access& access, const Lanes& lanes,
                                        const std::vector<Lanes>& outer = {}) const;
  /// The access at the current counter of each of `lanes`; zero where that is out of bounds.
  std::string loadElement(const Operation& load, const std::vector<Lanes>& lanes) const;
  /// Nothing if there is no test.
  std::string condition(const std::vector<Guard>& tests, const std::vector<Lanes>& lanes) const;

  /// The values of an expression's loads, by operation.
  using Loaded = std::map<size_t, std::string>;
  /// Prints each load that can be a vector of `lanes` and is not yet in `loaded`.
  void loadVectors(const Expression& expression, const Lanes& lanes,
                   const std::vector<Lanes>& outer, Loaded& loaded);
  /// Prints once the loads of the term that neighbouring windows share.
  void loadWindows(const Lanes& across, const Lanes& down, const Lanes& along, Loaded& loaded);
  /// Prints an expression for one point, and returns its value.
  std::string evaluate(const Expression& expression, const std::vector<Lanes>& lanes,
                       const Loaded& loaded, const std::string& reduced = {});

  /// Prints the value's loads that are best issued before the reduction. Returns what the sum at
  /// the tile's current counters starts from.
  std::string begin(const ResultTile& tile);
  /// Prints the stage's value for each result, and stores it.
  void finish(const ResultTile& tile, const std::string& reduced);

  Source& source;
  const Launch& launch;
  const Launch::Step& step;
  const Stage& stage;
  Guards guards;

private:
  /// Variables that `decode` took from one index, and their steps in it.
  struct Flattened {
    std::string name;
    std::vector<size_t> axes;
    Ints counts, scales;
  };

  /// Declares `count` packs for a load. Returns their lanes, which are one if it is a broadcast.
  Lanes declare(const std::string& name, const Operation& load, const Lanes& across, int64_t count);
  void loadInto(const std::string& pack, const Operation& load, const Lanes& lanes,
                const Lanes& outer);
  /// Loads into registers, ahead of any store, which the compiler could not move them past.
  void fetch(const ResultTile& tile, size_t operation);
  void fetchAll(const ResultTile& tile);
  void store(const ResultTile& tile, const std::string& reduced);
  /// Nothing if the access cannot be a vector. Otherwise the guards that cut the vector short.
  std::optional<std::vector<Guard>> cutsOfVector(const Access& access, const Lanes& lanes) const;
  std::string offsetOf(const Access& access, const std::vector<Lanes>& lanes) const;
  std::string arguments(const Access& access, const std::vector<Lanes>& lanes) const;
  bool isFilled(const Access& access) const {
    return stage.fill != 0 && &access == &stage.term[0].access;
  }
  bool isFresh(const Access& access) const;
  std::string freshName(char prefix) { return prefix + std::to_string(names_++); }

  std::map<size_t, Flattened> flattened_; ///< By its last axis.
  Loaded fetched_;
  bool startsFromBias_ = false;
  std::vector<std::string> values_; ///< Of the operations of the latest expression.
  int names_ = 0;
};

void printForThreads(StagePrinter& printer);
/// One instruction takes so many `words` of a column from each thread.
void printForTensorCores(StagePrinter& printer, DType precision, int64_t words);

} // namespace graft::cuda
