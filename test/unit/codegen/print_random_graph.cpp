// `random_graph SEED` prints text IR, for `graft verify` on any target.

#include "compiler/text.h"
#include "test/unit/codegen/random_graph.h"

#include <fmt/core.h>

int main(int count, char** arguments) {
  if (count != 2) {
    fmt::print(stderr, "usage: random_graph SEED\n");
    return 2;
  }
  fmt::print("{}", printModule(graft::randomModule(std::strtoull(arguments[1], nullptr, 10))));
}
