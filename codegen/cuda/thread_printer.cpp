#include "codegen/cuda/stage_printer.h"

#include <array>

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
    if (stage_.term.empty() && mapping_.unroll > 1)
      return printMap(counts, scales);
    const int64_t results = elementCount(counts), split = mapping_.split;
    // Every thread of a warp must reach the shuffles, so spare ones repeat the last result.
    const int64_t items = split > 1 ? roundUp(results * split, warpThreads) : results;
    const bool hasSpares = items > results * split;
    const std::string result = split == 1  ? "item"
                               : hasSpares ? fmt::format("min(item / {}, {}U)", split, results - 1)
                                           : fmt::format("item / {}", split);
    source_.line("#pragma unroll 1");
    source_.block(
        fmt::format("for (unsigned item = threadIdx.x; item < {}; item += {})", items,
                    printer_.launch.threads),
        [&] {
          printer_.decode(result, mapping_.resultAxes, counts, scales);
          if (split == 1)
            source_.when(hoisted(false), [&] { printItem(""); });
          else
            printItem(fmt::format("item % {} == 0{}", split,
                                  hasSpares ? fmt::format(" && item < {}", results * split) : ""));
        });
  }

private:
  /// The tests of results or of terms that hold for all of a thread's tile, or for none of it.
  std::string hoisted(bool ofTerms) {
    const auto isUniform = [&](const Guard& guard) {
      return std::ranges::all_of(std::array{across_, down_, along_}, [&](const Lanes& lanes) {
        return lanes.count == 1 || guard.index.factorOf(*lanes.axis) == 0 ||
               (guard.index.factorOf(*lanes.axis) == 1 && isAligned(guard.index, lanes) &&
                guard.extent % lanes.count == 0);
      });
    };
    const auto isOrdered = [&](const Guard& guard) {
      return stage_.orderedAxis && guard.index.factorOf(*stage_.orderedAxis) != 0;
    };
    return printer_.condition(
        printer_.guards.hoist(
            ofTerms, [&](const Guard& guard) { return isUniform(guard) && !isOrdered(guard); }),
        {});
  }

  /// Each thread takes several items at once, so that their loads are in flight together.
  void printMap(const Ints& counts, const Ints& scales) {
    const int64_t items = elementCount(counts), threads = printer_.launch.threads;
    const std::string inside = hoisted(false);
    ResultTile tile{across_, {std::nullopt, mapping_.unroll, 'p'}, mapping_.resultAxes};
    tile.forEachRow = [&](const Source::Body& body) {
      source_.unrolled("p", mapping_.unroll, [&] {
        source_.line("const unsigned item = first + p * {};", threads);
        printer_.decode("item", mapping_.resultAxes, counts, scales);
        source_.when(fmt::format("item < {}{}{}", items, inside.empty() ? "" : " && ", inside),
                     body);
      });
    };
    source_.line("#pragma unroll 1");
    source_.block(fmt::format("for (unsigned first = threadIdx.x; first < {}; first += {})", items,
                              threads * mapping_.unroll),
                  [&] { printer_.finish(tile, ""); });
  }

  void printItem(const std::string& stores) {
    ResultTile tile{across_, down_};
    if (down_.axis)
      tile.rowAxes = {*down_.axis};
    tile.forEachRow = [&](const Source::Body& body) {
      if (const std::optional<size_t> axis = stage_.orderedAxis)
        source_.block(
            fmt::format("for (int i{0} = 0; i{0} < {1}; ++i{0})", *axis, block_.extentOf(*axis)),
            body);
      else
        source_.unrolled(down_.index(), down_.count, body);
    };
    if (!stage_.term.empty())
      printReduction(printer_.begin(tile));
    source_.when(stores, [&] { printer_.finish(tile, sum_); });
  }

  /// How many steps each axis takes, and how long they are.
  std::pair<Ints, Ints> stepsOf(const std::vector<size_t>& axes) const {
    Ints counts, scales;
    for (size_t axis : axes) {
      int64_t scale = 1;
      for (const Lanes& lanes : {across_, down_, along_})
        if (lanes.axis == axis)
          scale = lanes.count;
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

  void printReduction(const std::string& start) {
    source_.line("{} sums[{}][{}];", computedTypeName(stage_.term.back().dtype), down_.count,
                 across_.count);
    forEachSum([&] { source_.line("{} = {};", sum_, start); });

    const auto [counts, scales] = stepsOf(mapping_.reductionAxes);
    // The count of passes is the same for every thread, or their loads would not be issued
    // together.
    const int64_t terms = elementCount(counts), split = mapping_.split;
    source_.line("#pragma unroll {}", mapping_.unroll);
    source_.block(fmt::format("for (unsigned {0} = 0; {0} < {1}; ++{0})",
                              split > 1 ? "pass" : "term", ceilDiv(terms, split)),
                  [&] {
                    if (split > 1)
                      source_.line("const unsigned term = pass * {0} + item % {0};", split);
                    source_.when(terms % split != 0 ? fmt::format("term < {}", terms) : "", [&] {
                      printer_.decode("term", mapping_.reductionAxes, counts, scales);
                      source_.when(mapping_.skipsPadding ? hoisted(true) : "",
                                   [&] { printPass(); });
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
    printer_.loadWindows(across_, down_, along_, loaded);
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
        source_.when(block_.zerosSuffice() ? ""
                                           : printer_.condition(printer_.guards.ofTerms(), point),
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
