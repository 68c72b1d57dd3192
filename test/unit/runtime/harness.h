#pragma once

#include "runtime/embedded/context.h"

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <vector>

namespace graft {

/// What a step's function is given.
struct Share {
  uint64_t step;
  int32_t firstTask, endTask;
  const uint64_t* bases;
  void* scratch;

  template <typename Element>
  Element* at(GraftBase base) const {
    return reinterpret_cast<Element*>(bases[base]);
  }
};

using Body = std::function<void(const Share&)>;

struct Destroy {
  void operator()(GraftContext* context) const { graftDestroy(context); }
};
using Context = std::unique_ptr<GraftContext, Destroy>;

/// A library with one entry, whose one argument is the `Body` that each step calls.
class TestLibrary {
public:
  explicit TestLibrary(const std::vector<size_t>& tasksOfEachStep)
      : operands(tasksOfEachStep.size()) {
    for (size_t index = 0; index < operands.size(); ++index) {
      operands[index] = {GraftFirstArgument, index};
      steps.push_back({0, tasksOfEachStep[index], &operands[index]});
    }
    entry = {steps.data(), steps.size(), 1, -1};
  }
  TestLibrary(const TestLibrary&) = delete;
  TestLibrary& operator=(const TestLibrary&) = delete;

  Context create(int threads, void* workspace = nullptr) const {
    GraftContext* context = nullptr;
    EXPECT_EQ(graftCreate(&table, &context, threads, workspace), GRAFT_SUCCESS);
    return Context(context);
  }

private:
  static int32_t callBody(const uint64_t* bases, const GraftOperand* operands, void* scratch,
                          int32_t firstTask, int32_t endTask) {
    Share share = {operands->offset, firstTask, endTask, bases, scratch};
    (*share.at<Body>(GraftFirstArgument))(share);
    return -1;
  }

  static constexpr GraftFunction function = callBody;
  std::vector<GraftOperand> operands;
  std::vector<GraftStep> steps;
  GraftEntry entry = {};
  GraftVariant variants[2] = {{"neon", GraftNeon, &function}, {"avx2", GraftAvx2, &function}};

public:
  GraftLibrary table = {.variants = variants,
                        .variantCount = 2,
                        .entries = &entry,
                        .entryCount = 1,
                        .arenaBytes = 1000,
                        .scratchBytes = 100,
                        .maxArgumentCount = 1};
};

inline int run(const Context& context, Body body, uint64_t* nanoseconds = nullptr) {
  void* argument = &body;
  return graftCall(context.get(), 0, &argument, nanoseconds);
}

inline void doNothing(const Share& /*share*/) {}

} // namespace graft
