#include "codegen/cuda/stage_printer.h"

namespace graft::cuda {
namespace {

/// Each thread keeps a small tile of results in registers.
class ThreadPrinter {
public:
  explicit ThreadPrinter(StagePrinter& printer)
      : printer_(printer), source_(printer.source), stage_(printer.stage),
        block_(printer.step.block), mapping_(printer.step.mapping) {
    const auto fromEnd = [](const std::vector<size_t>& axes, size_t back) {
      return axes.size() > back ? std::optional(axes[axes.size() - 1 - back]) : std::nullopt;
    };
    across_ = {fromEnd(mapping_.resultAxes, 0), mapping_.width, 'v'};
    down_ = {fromEnd(mapping_.resultAxes, 1), mapping_.height, 'p'};
    along_ = {fromEnd(mapping_.reductionAxes, 0), mapping_.run, 'k'};
    sum_ = fmt::format("sums[{}][{}]", down_.index(), across_.index());
  }

  void print() {
    const auto [counts, scales] = stepsOf(mapping_.resultAxes);
    const int64_t items = elementCount(counts) * mapping_.split;
    // Every thread of a warp must reach the shuffles, even with no result of its own.
    const int64_t padded = mapping_.split > 1 ? roundUp(items, warpThreads) : items;
    source_.block(
        fmt::format("for (int item = threadIdx.x; item < {}; item += {})", padded,
                    printer_.launch.threads),
        [&] {
          printer_.decode(mapping_.split > 1 ? fmt::format("item / {}", mapping_.split) : "item",
                          mapping_.resultAxes, counts, scales);
          const std::string isReal = padded > items ? fmt::format("item < {}", items) : "";
          if (!stage_.term.empty())
            printReduction(isReal);
          const std::string isFirst =
              mapping_.split > 1 ? fmt::format("item % {} == 0", mapping_.split) : "";
          source_.when(isReal.empty() ? isFirst : isReal + " && " + isFirst,
                       [&] { printResults(); });
        });
  }

private:
  void printResults() {
    const auto finish = [&] { printer_.finish(across_, {down_}, sum_); };
    if (const std::optional<size_t> axis = stage_.orderedAxis)
      source_.block(
          fmt::format("for (int i{0} = 0; i{0} < {1}; ++i{0})", *axis, block_.extentOf(*axis)),
          finish);
    else
      source_.unrolled(down_.index(), down_.count, finish);
  }

  /// How many steps each axis takes, and how long they are.
  std::pair<Ints, Ints> stepsOf(const std::vector<size_t>& axes) {
    Ints counts, scales;
    for (size_t axis : axes) {
      int64_t scale = 1;
      for (const Lanes& lanes : {across_, down_, along_})
        if (lanes.axis == axis)
          scale = lanes.count;
      if (block_.extentOf(axis) % scale != 0)
        printer_.mayOverrun(axis);
      counts.push_back(ceilDiv(block_.extentOf(axis), scale));
      scales.push_back(scale);
    }
    return {counts, scales};
  }

  void forEachSum(const Source::Body& body) {
    source_.unrolled(down_.index(), down_.count,
                     [&] { source_.unrolled(across_.index(), across_.count, body); });
  }

  std::string combined(const std::string& value) const {
    return formulaOf(op::scalarOpOf(stage_.combiner), stage_.term.back().dtype, {sum_, value});
  }

  void printReduction(const std::string& isReal) {
    const DType dtype = stage_.term.back().dtype;
    const bool fromZero = stage_.combiner == op::Combiner::Sum;
    source_.line("{} sums[{}][{}]{};", computedTypeName(dtype), down_.count, across_.count,
                 fromZero ? " = {}" : "");
    if (!fromZero)
      forEachSum([&] {
        source_.line("{} = {};", sum_, literalOf(op::identityOf(stage_.combiner, dtype)));
      });

    const auto [counts, scales] = stepsOf(mapping_.reductionAxes);
    source_.when(isReal, [&] {
      // The count of passes is the same for every thread, or their loads would not be issued
      // together.
      const int64_t terms = elementCount(counts), split = mapping_.split;
      source_.line("#pragma unroll {}", mapping_.unroll);
      source_.block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", split > 1 ? "pass" : "term",
                                ceilDiv(terms, split)),
                    [&] {
                      if (split > 1)
                        source_.line("const int term = pass * {0} + item % {0};", split);
                      source_.when(terms % split != 0 ? fmt::format("term < {}", terms) : "", [&] {
                        printer_.decode("term", mapping_.reductionAxes, counts, scales);
                        printPass();
                      });
                    });
    });
    if (mapping_.split == 1)
      return;
    source_.line("#pragma unroll");
    source_.block(fmt::format("for (int mask = {}; mask > 0; mask /= 2)", mapping_.split / 2), [&] {
      forEachSum([&] {
        source_.line("{} = {};", sum_, combined(fmt::format("exchange({}, mask)", sum_)));
      });
    });
  }

  void printPass() {
    StagePrinter::Loaded loaded;
    if (mapping_.loadsDown())
      loadUnlessAcross(down_, {}, loaded);
    source_.unrolled(down_.index(), down_.count, [&] { printTerms(loaded); });
  }

  void loadUnlessAcross(const Lanes& lanes, const std::vector<Lanes>& outer,
                        StagePrinter::Loaded& loaded) {
    // A load that varies across the results is a vector that way, or not at all.
    for (size_t number = 0; number < stage_.term.size(); ++number)
      if (across_.count > 1 && stage_.term[number].access.dependsOn(*across_.axis))
        loaded[number];
    printer_.loadVectors(stage_.term, lanes, outer, loaded);
    std::erase_if(loaded, [](const auto& entry) { return entry.second.empty(); });
  }

  void printTerms(StagePrinter::Loaded loaded) {
    loadUnlessAcross(along_, {down_}, loaded);
    source_.unrolled(along_.index(), along_.count, [&] {
      printer_.loadVectors(stage_.term, across_, {down_, along_}, loaded);
      source_.unrolled(across_.index(), across_.count, [&] {
        const std::vector<Lanes> point = {down_, along_, across_};
        const std::string term = printer_.evaluate(stage_.term, point, loaded);
        source_.when(block_.zerosSuffice() ? "" : printer_.termCondition(point),
                     [&] { source_.line("{} = {};", sum_, combined(term)); });
      });
    });
  }

  StagePrinter& printer_;
  Source& source_;
  const Stage& stage_;
  const BlockStage& block_;
  const Mapping& mapping_;
  Lanes across_, down_, along_;
  std::string sum_;
};

} // namespace

void printForThreads(StagePrinter& printer) { ThreadPrinter(printer).print(); }

} // namespace graft::cuda
