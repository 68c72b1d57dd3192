#include "test/unit/runtime/harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cfenv>
#include <csignal>
#include <fstream>
#include <latch>
#include <thread>

/// Larger than a worker's stack, out of which glibc takes it.
thread_local std::array<volatile char, 1 << 20> hostsThreadLocal;

namespace graft {
namespace {

/// Runs `body` in a forked child, and returns whether it said true before the alarm.
bool holdsInChild(const std::function<bool()>& body) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Guest, AForkedChildRunsAloneAndTheParentCarriesOn) {
  TestLibrary library({6, 6});
  Context context = library.create(3);
  auto runsEveryTask = [&] {
    std::vector<int> counts(6);
    int status = run(context, [&](const Share& share) {
      for (int32_t task = share.firstTask; task < share.endTask; ++task)
        ++counts[task];
    });
    return status == GRAFT_SUCCESS && counts == std::vector<int>(6, 2);
  };
  EXPECT_TRUE(runsEveryTask());
  EXPECT_TRUE(holdsInChild([&] {
    bool ranAlone = runsEveryTask() && graftThreads(context.get()) == 1;
    context = library.create(2);
    return ranAlone && runsEveryTask() && graftThreads(context.get()) == 2;
  }));
  EXPECT_TRUE(runsEveryTask());
}

TEST(Guest, AChildForkedDuringARunFindsTheContextBusy) {
  TestLibrary library({1});
  Context context = library.create(2);
  run(context, [&](const Share&) {
    EXPECT_TRUE(holdsInChild([&] {
      int status = run(context, doNothing);
      context.reset();
      return status == GRAFT_ERROR_BUSY;
    }));
  });
}

TEST(Guest, OnlyWorkersBlockSignals) {
  TestLibrary library({3});
  std::latch allBegun(3);
  run(library.create(3), [&](const Share& share) {
    allBegun.arrive_and_wait();
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int signal : {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGCHLD, SIGRTMIN, SIGRTMAX})
      EXPECT_EQ(sigismember(&blocked, signal), share.firstTask > 0) << signal;
  });
}

TEST(Guest, KernelsHaveTheirOwnFloatingPointMode) {
  TestLibrary library({2});
  volatile float one = 1;
  volatile float zero = 0;
  volatile float smallestNormal = 0x1p-126F;
  volatile float denormal = 0x1p-140F;
  std::fenv_t original;
  std::fegetenv(&original);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO);
  std::feclearexcept(FE_ALL_EXCEPT);
  int traps = fegetexcept();

  std::latch bothBegun(2);
  run(library.create(2), [&](const Share&) {
    bothBegun.arrive_and_wait();
    EXPECT_EQ(one + smallestNormal, 1);
    EXPECT_EQ(std::bit_cast<uint32_t>(smallestNormal / 2), 0);
    EXPECT_EQ(denormal * 0x1p100F, 0);
    EXPECT_EQ(one / zero, std::numeric_limits<float>::infinity());
  });

  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(fegetexcept(), traps);
  EXPECT_GT(one + smallestNormal, 1);
  EXPECT_GT(denormal * 0x1p100F, 0);
  std::fesetenv(&original);
}

TEST(Guest, WorkersKeepTheirStackBesideLargeThreadLocals) {
  TestLibrary library({2});
  std::latch bothBegun(2);
  int status = run(library.create(2), [&](const Share&) {
    bothBegun.arrive_and_wait();
    std::array<volatile char, 200 << 10> frame;
    for (size_t index = frame.size(); index-- > 0;)
      frame[index] = hostsThreadLocal[index];
  });
  EXPECT_EQ(status, GRAFT_SUCCESS);
}

TEST(Guest, AnIdleWorkerFallsAsleep) {
  TestLibrary library({2});
  Context context = library.create(2);
  std::array<pid_t, 2> threads = {};
  std::latch bothBegun(2);
  run(context, [&](const Share& share) {
    bothBegun.arrive_and_wait();
    threads[share.firstTask] = gettid();
  });
  std::string state;
  for (int attempt = 0; attempt < 3000 && state != "S"; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::ifstream stat("/proc/self/task/" + std::to_string(threads[1]) + "/stat");
    stat >> state >> state >> state; // After the id and the name.
  }
  EXPECT_EQ(state, "S");
}

} // namespace
} // namespace graft
