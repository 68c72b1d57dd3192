// Runs under ThreadSanitizer. Steps use plain memory, so a missing barrier is a reported race.

#include "runtime/embedded/placement.h"
#include "test/unit/runtime/harness.h"

#include <sched.h>

#include <latch>
#include <numeric>
#include <thread>

namespace graft {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;

/// Wide and narrow steps in every order, with an empty one between two wide ones.
const std::vector<size_t> mixedTasks = {1, 9, 1, 1, 2, 7, 3, 0, 8, 8, 2, 2, 1, 5, 1};
constexpr size_t rowLength = 9;

/// Each task sums the whole row that the step before wrote.
uint32_t runChain(const Context& context, uint32_t seed, uint64_t* nanoseconds = nullptr) {
  uint32_t result = 0;
  auto body = [&](const Share& share) {
    size_t previous = share.step - (share.step > 0 && mixedTasks[share.step - 1] == 0 ? 2 : 1);
    auto row = [&](size_t step) { return share.at<uint32_t>(GraftArena) + step % 3 * rowLength; };
    auto* sum = static_cast<uint32_t*>(share.scratch);
    *sum = share.step ? std::accumulate(row(previous), row(previous) + mixedTasks[previous], 0U)
                      : seed;
    for (int32_t task = share.firstTask; task < share.endTask; ++task)
      row(share.step)[task] = *sum * 3 + task;
    if (share.step + 1 == mixedTasks.size())
      result = *sum;
  };
  EXPECT_EQ(run(context, body, nanoseconds), GRAFT_SUCCESS);
  return result;
}

uint32_t expectedChain(uint32_t sum) {
  for (size_t step = 0; step + 1 < mixedTasks.size(); ++step)
    if (size_t tasks = mixedTasks[step])
      sum = sum * 3 * tasks + tasks * (tasks - 1) / 2;
  return sum;
}

void checkChains(const TestLibrary& library, int threads) {
  Context context = library.create(threads);
  for (uint32_t seed = 0; seed < 40; ++seed)
    ASSERT_EQ(runChain(context, seed), expectedChain(seed)) << threads << " threads";
}

TEST(Pool, EachStepSeesAllOfTheStepBefore) {
  TestLibrary library(mixedTasks);
  for (int threads : {1, 2, 3, 4, 11})
    checkChains(library, threads);
}

TEST(Pool, ContextsRunSideBySide) {
  TestLibrary library(mixedTasks);
  std::vector<std::jthread> callers;
  for (int threads : {1, 2, 3})
    callers.emplace_back([&, threads] { checkChains(library, threads); });
}

void keepToOneProcessor() {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST(Pool, ThreadsCanShareOneProcessor) {
  std::jthread([] {
    keepToOneProcessor();
    TestLibrary library(mixedTasks);
    checkChains(library, 4);
    EXPECT_EQ(graftThreads(library.create(0).get()), 1);
  }).join();
}

TEST(Pool, AThreadKeepsItsRangeFromStepToStep) {
  TestLibrary library({10, 10, 2, 0});
  std::vector<std::vector<std::thread::id>> owners(4, std::vector<std::thread::id>(10));
  std::array<std::latch, 3> everyoneHasBegun = {std::latch(3), std::latch(3), std::latch(2)};
  run(library.create(3), [&](const Share& share) {
    EXPECT_LT(share.firstTask, share.endTask);
    everyoneHasBegun[share.step].arrive_and_wait();
    for (int32_t task = share.firstTask; task < share.endTask; ++task)
      owners[share.step][task] = std::this_thread::get_id();
  });
  std::thread::id a = std::this_thread::get_id();
  std::thread::id b = owners[0][3];
  std::thread::id c = owners[0][6];
  EXPECT_TRUE(a != b && b != c && a != c);
  EXPECT_THAT(owners[0], ElementsAre(a, a, a, b, b, b, c, c, c, c));
  EXPECT_EQ(owners[1], owners[0]);
  EXPECT_EQ(owners[2][1], b);
}

/// Workers inherit the processor, and then get it only while the caller has nothing to do.
void starveWorkers(const Context& context) {
  std::latch begun(2);
  const auto caller = std::this_thread::get_id();
  run(context, [&](const Share& share) {
    if (share.step == 0)
      begun.arrive_and_wait();
    if (const sched_param none{}; std::this_thread::get_id() != caller)
      sched_setscheduler(0, SCHED_IDLE, &none);
  });
}

TEST(Pool, TheCallerDoesTheSharesOfAWorkerWithNoProcessor) {
  std::jthread([] {
    keepToOneProcessor();
    constexpr int steps = 200;
    TestLibrary library(std::vector<size_t>(steps, 2));
    Context context = library.create(2);
    starveWorkers(context);
    std::array<int, 2> done{};
    std::atomic<int> byCaller = 0;
    run(context, [&, caller = std::this_thread::get_id()](const Share& share) {
      ++done[share.firstTask];
      byCaller += std::this_thread::get_id() == caller ? 1 : 0;
    });
    EXPECT_THAT(done, Each(steps));
    EXPECT_GT(byCaller, steps);
  }).join();
}

TEST(Pool, AWorkerThatMovesKeepsItsAffinity) {
  cpu_set_t allowed, afterwards;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) < 2)
    GTEST_SKIP() << "there is no other processor";
  std::jthread([&] {
    GraftProcessors taken{};
    graftAddProcessor(&taken, graftCurrentProcessor());
    graftMoveAwayFrom(&taken);
    sched_getaffinity(0, sizeof afterwards, &afterwards);
  }).join();
  EXPECT_TRUE(CPU_EQUAL(&allowed, &afterwards));
}

TEST(Pool, WakesThreadsThatFellAsleepOnASlowOne) {
  TestLibrary library({3, 3, 3});
  Context context = library.create(3);
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(5ms);
    int handedOn = 0;
    run(context, [&](const Share& share) {
      if (share.firstTask == static_cast<int32_t>(share.step)) {
        std::this_thread::sleep_for(5ms);
        handedOn = handedOn * 10 + share.endTask;
      }
    });
    EXPECT_EQ(handedOn, 123);
  }
}

TEST(Pool, ARunningContextIsBusy) {
  TestLibrary library({1});
  Context context = library.create(2);
  std::latch entered(1);
  std::latch released(1);
  std::jthread caller([&] {
    run(context, [&](const Share&) {
      entered.count_down();
      released.wait();
    });
  });
  entered.wait();
  EXPECT_EQ(run(context, doNothing), GRAFT_ERROR_BUSY);
  EXPECT_EQ(run(context, doNothing), GRAFT_ERROR_BUSY);
  EXPECT_EQ(graftCopyWhileIdle(context.get(), nullptr, nullptr, 1), GRAFT_ERROR_BUSY);
  released.count_down();
  caller.join();
  EXPECT_EQ(run(context, doNothing), GRAFT_SUCCESS);
}

TEST(Pool, CallersCanTakeTurnsWithOneContext) {
  TestLibrary library({2});
  Context context = library.create(2);
  std::vector<int> counts(2);
  auto takeTurns = [&] {
    for (int done = 0; done < 100; std::this_thread::yield())
      done += run(context, [&](const Share& share) { ++counts[share.firstTask]; }) == GRAFT_SUCCESS;
  };
  std::jthread other(takeTurns);
  takeTurns();
  other.join();
  EXPECT_THAT(counts, Each(200));
}

TEST(Pool, ProfilesEveryStep) {
  TestLibrary library(mixedTasks);
  std::vector<uint64_t> nanoseconds(mixedTasks.size() + 1, UINT64_MAX);
  EXPECT_EQ(runChain(library.create(3), 5, nanoseconds.data()), expectedChain(5));
  EXPECT_EQ(std::ranges::find(nanoseconds, UINT64_MAX), nanoseconds.end() - 1);
}

} // namespace
} // namespace graft
