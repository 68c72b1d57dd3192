#include "codegen/cuda/stage_printer.h"

#include <numeric>

namespace graft::cuda {
namespace {

/// Each warp keeps a tile of results in the tensor cores' accumulators. Its columns are dealt out
/// so that each thread ends with neighbouring ones, and stores them as one vector.
class TensorPrinter {
public:
  TensorPrinter(StagePrinter& printer, DType precision, int64_t words)
      : printer_(printer), source_(printer.source), block_(printer.step.block),
        mapping_(printer.step.mapping), precision_(precision), words_(words),
        column_(mapping_.resultAxes.back()),
        rowAxes_(mapping_.resultAxes.end() - 1 - static_cast<int64_t>(mapping_.rowAxes),
                 mapping_.resultAxes.end() - 1),
        outerAxes_(mapping_.resultAxes.begin(),
                   mapping_.resultAxes.end() - 1 - static_cast<int64_t>(mapping_.rowAxes)),
        termCounts_(extentsOf(mapping_.reductionAxes)) {
    termCounts_.back() = paddedRun(termCounts_.back());
    steps_ = ceilDiv(elementCount(termCounts_), tileDepth);
  }

  void print() {
    const int64_t height = tileRows * mapping_.rowTiles, width = tileColumns * mapping_.columnTiles;
    const int64_t down = ceilDiv(elementCount(extentsOf(rowAxes_)), height),
                  across = ceilDiv(block_.extentOf(column_), width * mapping_.sweep);
    const int64_t items = elementCount(extentsOf(outerAxes_)) * down * across;
    source_.line("#pragma unroll 1");
    source_.block(
        fmt::format("for (unsigned item = threadIdx.x / 32; item < {}; item += {})", items,
                    printer_.launch.threads / warpThreads),
        [&] {
          source_.line("const unsigned group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;");
          decode(fmt::format("item / {}", down * across), outerAxes_, extentsOf(outerAxes_));
          source_.line("const unsigned firstRow = {}group;",
                       down == 1 ? ""
                                 : fmt::format("item{} % {} * {} + ",
                                               across == 1 ? "" : fmt::format(" / {}", across),
                                               down, height));
          const std::string first =
              across == 1 ? "0" : fmt::format("item % {} * {}", across, width * mapping_.sweep);
          if (mapping_.sweep == 1) {
            source_.line("const int firstColumn = {};", first);
            return printTile();
          }
          source_.line("Pack<{}, {}> rows[{}][{}];", typeName(typeOf(printer_.stage.term[0])),
                       widestVector, steps_, 2 * mapping_.rowTiles);
          forEachStep([&] { printRows("rows[step]"); });
          source_.line("const int start = {}, end = min(start + {}, {});", first,
                       width * mapping_.sweep, block_.extentOf(column_));
          source_.line("#pragma unroll 1");
          source_.block(
              fmt::format("for (int firstColumn = start; firstColumn < end; firstColumn += {})",
                          width),
              [&] { printTile(); });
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
      source_.line("const unsigned row = firstRow + 8 * m;");
      decode("row", rowAxes_, extentsOf(rowAxes_));
      body();
    });
  }

  void forEachStep(const Source::Body& body) {
    source_.line("#pragma unroll {}", mapping_.unroll);
    source_.block(fmt::format("for (unsigned step = 0; step < {}; ++step)", steps_), [&] {
      source_.line("const unsigned term = step * {} + member * {};", tileDepth, widestVector);
      body();
    });
  }

  void printRows(const std::string& rows) {
    forEachRow(
        [&] { printFragment(rows + "[m]", printer_.stage.term[1 - mapping_.columnFactor]); });
  }

  void printTile() {
    const ResultTile tile{.across = {column_, 2 * mapping_.columnTiles, 'v'},
                          .down = {std::nullopt, 2 * mapping_.rowTiles, 'm'},
                          .rowAxes = rowAxes_,
                          .forEachRow = [&](const Source::Body& body) { forEachRow(body); }};
    const std::string sum = "sums[m / 2][v / 2][m % 2 * 2 + v % 2]";
    source_.line("const int i{} = firstColumn + member * {};", column_, tile.across.count);
    const std::string start = printer_.begin(tile);
    source_.line("{} sums[{}][{}][4];", computedTypeName(printer_.stage.term.back().dtype),
                 mapping_.rowTiles, mapping_.columnTiles);
    source_.unrolled("m", tile.down.count, [&] {
      source_.unrolled("v", tile.across.count, [&] { source_.line("{} = {};", sum, start); });
    });
    forEachStep([&] { printStep(); });
    printer_.finish(tile, sum);
  }

  void printStep() {
    const Expression& term = printer_.stage.term;
    if (mapping_.sweep == 1) {
      source_.line("Pack<{}, {}> rows[{}];", typeName(typeOf(term[0])), widestVector,
                   2 * mapping_.rowTiles);
      printRows("rows");
    }
    source_.line("Pack<{}, {}> columns[{}];", typeName(typeOf(term[1])), widestVector,
                 mapping_.columnTiles);
    source_.line("#pragma unroll");
    source_.block(fmt::format("for (int n = 0; n < {}; ++n)", mapping_.columnTiles), [&] {
      source_.line("const int i{} = firstColumn + group / 2 * {} + 2 * n + group % 2;", column_,
                   2 * mapping_.columnTiles);
      printFragment("columns[n]", term[mapping_.columnFactor]);
    });
    source_.line("multiplyTiles<{}>(sums, rows{}, columns);", words_,
                 mapping_.sweep == 1 ? "" : "[step]");
  }

  /// A thread's eight terms of one factor: in vectors where they are neighbours, else one by one.
  void printFragment(std::string_view fragment, const Operation& load) {
    Lanes run{mapping_.reductionAxes.back(), std::gcd(termCounts_.back(), widestVector), 'k'};
    if (!printer_.loadVector(load.access, run))
      run.count = 1;
    const bool isWhole = run.count == widestVector;
    source_.unrolled("first", widestVector / run.count, [&] {
      decode(isWhole ? "term" : fmt::format("(term + {} * first)", run.count),
             mapping_.reductionAxes, termCounts_);
      if (run.count == 1)
        return source_.line("{}.at[first] = {}({});", fragment, typeName(typeOf(load)),
                            printer_.loadElement(load, {}));
      source_.line("place({}, {}, {});", fragment,
                   isWhole ? "0" : fmt::format("{} * first", run.count),
                   *printer_.loadVector(load.access, run));
    });
  }

  StagePrinter& printer_;
  Source& source_;
  const BlockStage& block_;
  const Mapping& mapping_;
  DType precision_;
  int64_t words_, steps_;
  size_t column_;
  std::vector<size_t> rowAxes_, outerAxes_;
  Ints termCounts_;
};

} // namespace

void printForTensorCores(StagePrinter& printer, DType precision, int64_t words) {
  TensorPrinter(printer, precision, words).print();
}

} // namespace graft::cuda
