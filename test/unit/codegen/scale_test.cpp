// Graphs with very many nodes. Large tensors are in test/lit/codegen.

#include "compiler/text.h"
#include "test/unit/codegen/compiled.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace graft {
namespace {

/// Repeats `step`, in which {0} is the step's number and {1} the next, from `%v0` to the output.
Module chainOf(int steps, std::string_view start, std::string_view step) {
  std::string text = fmt::format("graft 1 entry \"run\" {{ {}\n", start);
  for (int i = 0; i < steps; ++i)
    text += fmt::format(fmt::runtime(step), i, i + 1) + '\n';
  return parseModule(text + fmt::format("output(%v{}) {{name = \"y\"}} }}", steps));
}

constexpr std::string_view square = R"(%v0 = input {name = "x"} : f32[6,6])";

TEST(Scale, ALongElementwiseChain) {
  expectMatchesInterpreter(chainOf(10'000, square, "%n{0} = neg(%v{0}) %v{1} = max(%n{0}, %v0)"));
}

TEST(Scale, ALongChainOfViews) {
  expectMatchesInterpreter(
      chainOf(3001, square,
              "%t{0} = transpose(%v{0}) {{order = [1,0]}} "
              "%v{1} = slice(%t{0}) {{axis = 0, start = 5, count = 6, step = -1}}"));
}

// There are 2^300 paths through this graph.
TEST(Scale, EachValueIsUsedTwice) {
  expectMatchesInterpreter(chainOf(300, square,
                                   "%t{0} = transpose(%v{0}) {{order = [1,0]}} "
                                   "%n{0} = neg(%t{0}) %v{1} = min(%v{0}, %n{0})"));
}

TEST(Scale, ThousandsOfKernels) {
  expectMatchesInterpreter(
      chainOf(1000, square, "%p{0} = matmul(%v{0}, %v0) %v{1} = softmax(%p{0}) {{axis = 0}}"));
}

TEST(Scale, AConcatOfHundredsOfPieces) {
  std::string pieces = "%x";
  std::string text = R"(graft 1 entry "run" { %x = input {name = "x"} : f32[200,3])";
  for (int i = 0; i < 200; ++i) {
    text += fmt::format(" %s{0} = slice(%x) {{axis = 0, start = {0}, count = 1}}", i);
    text += fmt::format(" %p{0} = abs(%s{0})", i);
    pieces = fmt::format("%p{}, {}", i, pieces);
  }
  expectMatchesInterpreter(
      parseModule(text + " %y = concat(" + pieces + R"() {axis = 0} output(%y) {name = "y"} })"));
}

} // namespace
} // namespace graft
