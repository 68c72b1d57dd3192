#include "codegen/cuda/stage_printer.h"

namespace graft::cuda {
namespace {

/// Each warp keeps a tile of results in the tensor cores' accumulators. Its columns are dealt out
/// so that each thread ends with neighbouring ones, and stores them as one vector.
class TensorPrinter {
public:
  TensorPrinter(StagePrinter& printer, DType precision)
      : printer_(printer), source_(printer.source), block_(printer.step.block),
        mapping_(printer.step.mapping), precision_(precision), column_(mapping_.resultAxes.back()),
        rowAxes_(mapping_.resultAxes.end() - 1 - static_cast<int64_t>(mapping_.rowAxes),
                 mapping_.resultAxes.end() - 1),
        outerAxes_(mapping_.resultAxes.begin(),
                   mapping_.resultAxes.end() - 1 - static_cast<int64_t>(mapping_.rowAxes)),
        termCounts_(extentsOf(mapping_.reductionAxes)) {
    termCounts_.back() = paddedRun(termCounts_.back());
    if (elementCount(extentsOf(rowAxes_)) % (tileRows * mapping_.rowTiles) != 0)
      printer.mayOverrun(rowAxes_.front());
    if (block_.extentOf(column_) % (tileColumns * mapping_.columnTiles) != 0)
      printer.mayOverrun(column_);
    if (elementCount(termCounts_) % tileDepth != 0)
      printer.mayOverrun(mapping_.reductionAxes.front());
    if (termCounts_.back() != block_.extentOf(mapping_.reductionAxes.back()))
      printer.mayOverrun(mapping_.reductionAxes.back());
  }

  void print(int64_t words) {
    const int64_t height = tileRows * mapping_.rowTiles, width = tileColumns * mapping_.columnTiles;
    const int64_t down = ceilDiv(elementCount(extentsOf(rowAxes_)), height),
                  across = ceilDiv(block_.extentOf(column_), width);
    const int64_t items = elementCount(extentsOf(outerAxes_)) * down * across;
    source_.block(
        fmt::format("for (int item = threadIdx.x / 32; item < {}; item += {})", items,
                    printer_.launch.threads / warpThreads),
        [&] {
          source_.line("const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;");
          decode(fmt::format("item / {}", down * across), outerAxes_, extentsOf(outerAxes_));
          source_.line("const int firstRow = {}group, firstColumn = {};",
                       down == 1 ? ""
                                 : fmt::format("item{} % {} * {} + ",
                                               across == 1 ? "" : fmt::format(" / {}", across),
                                               down, height),
                       across == 1 ? "0" : fmt::format("item % {} * {}", across, width));
          source_.line("{} sums[{}][{}][4] = {{}};",
                       computedTypeName(printer_.stage.term.back().dtype), mapping_.rowTiles,
                       mapping_.columnTiles);
          source_.line("#pragma unroll {}", mapping_.unroll);
          source_.block(fmt::format("for (int step = 0; step < {}; ++step)",
                                    ceilDiv(elementCount(termCounts_), tileDepth)),
                        [&] { printStep(words); });
          forEachRow([&] {
            source_.line("const int i{} = firstColumn + member * {};", column_,
                         2 * mapping_.columnTiles);
            printer_.finish({column_, 2 * mapping_.columnTiles, 'v'}, {},
                            "sums[m / 2][v / 2][m % 2 * 2 + v % 2]");
          });
        });
  }

private:
  Ints extentsOf(const std::vector<size_t>& axes) const {
    Ints extents;
    for (size_t axis : axes)
      extents.push_back(block_.extentOf(axis));
    return extents;
  }

  DType typeOf(const Operation& factor) const {
    return isByte(factor.dtype) ? factor.dtype : precision_;
  }

  void decode(const std::string& flat, const std::vector<size_t>& axes, const Ints& counts) {
    printer_.decode(flat, axes, counts, Ints(axes.size(), 1));
  }

  void forEachRow(const Source::Body& body) {
    source_.unrolled("m", 2 * mapping_.rowTiles, [&] {
      source_.line("const int row = firstRow + 8 * m;");
      decode("row", rowAxes_, extentsOf(rowAxes_));
      body();
    });
  }

  void printStep(int64_t words) {
    const Expression& term = printer_.stage.term;
    source_.line("const int term = step * {} + member * {};", tileDepth, widestVector);
    source_.line("Pack<{}, {}> rows[{}];", typeName(typeOf(term[0])), widestVector,
                 2 * mapping_.rowTiles);
    source_.line("Pack<{}, {}> columns[{}];", typeName(typeOf(term[1])), widestVector,
                 mapping_.columnTiles);
    forEachRow([&] { printFragment("rows[m]", term[1 - mapping_.columnFactor]); });
    source_.line("#pragma unroll");
    source_.block(fmt::format("for (int n = 0; n < {}; ++n)", mapping_.columnTiles), [&] {
      source_.line("const int i{} = firstColumn + group / 2 * {} + 2 * n + group % 2;", column_,
                   2 * mapping_.columnTiles);
      printFragment("columns[n]", term[mapping_.columnFactor]);
    });
    source_.line("multiplyTiles<{}>(sums, rows, columns);", words);
  }

  /// A thread's eight terms of one factor: in one load where they are neighbours, else one by one.
  void printFragment(std::string_view fragment, const Operation& load) {
    const Lanes run{mapping_.reductionAxes.back(), widestVector, 'k'};
    const std::optional<std::string> vector = termCounts_.back() % widestVector == 0
                                                  ? printer_.loadVector(load.access, run)
                                                  : std::nullopt;
    if (vector)
      decode("term", mapping_.reductionAxes, termCounts_);
    if (vector && printer_.launch.buffers[load.access.buffer].dtype == typeOf(load))
      return source_.line("{} = {};", fragment, *vector);
    if (vector)
      source_.line("const auto wide = {};", *vector);
    source_.unrolled(run.index(), run.count, [&] {
      if (!vector)
        decode("(term + k)", mapping_.reductionAxes, termCounts_);
      source_.line("{}.at[k] = {}({});", fragment, typeName(typeOf(load)),
                   vector ? "widen(wide.at[k])" : printer_.loadElement(load, {}));
    });
  }

  StagePrinter& printer_;
  Source& source_;
  const BlockStage& block_;
  const Mapping& mapping_;
  DType precision_;
  size_t column_;
  std::vector<size_t> rowAxes_, outerAxes_;
  Ints termCounts_;
};

} // namespace

void printForTensorCores(StagePrinter& printer, DType precision, int64_t words) {
  TensorPrinter(printer, precision).print(words);
}

} // namespace graft::cuda
