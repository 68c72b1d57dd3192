#include "runtime/embedded/workspace.h"
#include "test/unit/runtime/harness.h"

#include <sched.h>

#include <atomic>
#include <barrier>
#include <cstring>
#include <span>

// The linker sends the runtime's calls here.
namespace {
std::atomic<int> allocations = 0;
int threadsAllowed = INT32_MAX;
int threadsJoined = 0;
} // namespace

extern "C" {
decltype(malloc) __real_malloc;
decltype(pthread_create) __real_pthread_create;
decltype(pthread_join) __real_pthread_join;

void* __wrap_malloc(size_t bytes) {
  ++allocations;
  return __real_malloc(bytes);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                          void* argument) {
  return threadsAllowed-- > 0 ? __real_pthread_create(thread, attributes, body, argument) : EAGAIN;
}

int __wrap_pthread_join(pthread_t thread, void** result) {
  ++threadsJoined;
  return __real_pthread_join(thread, result);
}
}

namespace graft {
namespace {

using testing::Each;

int statusOfCreating(const TestLibrary& library, int threads) {
  auto* context = reinterpret_cast<GraftContext*>(&threads);
  int status = graftCreate(&library.table, &context, threads, nullptr);
  EXPECT_EQ(context == nullptr, status != GRAFT_SUCCESS);
  graftDestroy(context);
  return status;
}

TEST(Context, RefusesNullsAndUnknownEntries) {
  TestLibrary library({1});
  Context context = library.create(1);
  void* null = nullptr;
  EXPECT_EQ(graftCreate(&library.table, nullptr, 1, nullptr), GRAFT_ERROR_NULL_ARGUMENT);
  EXPECT_EQ(run(nullptr, doNothing), GRAFT_ERROR_NULL_ARGUMENT);
  EXPECT_EQ(graftCall(context.get(), 0, nullptr, nullptr), GRAFT_ERROR_NULL_ARGUMENT);
  EXPECT_EQ(graftCall(context.get(), 0, &null, nullptr), GRAFT_ERROR_NULL_ARGUMENT);
  EXPECT_EQ(graftCall(context.get(), 1, &null, nullptr), GRAFT_ERROR_ENTRY);
  EXPECT_EQ(graftCall(context.get(), -1, &null, nullptr), GRAFT_ERROR_ENTRY);
  EXPECT_EQ(run(context, doNothing), GRAFT_SUCCESS);
}

TEST(Context, LimitsThreads) {
  TestLibrary library({1});
  for (int threads : {INT32_MIN, -1, GraftMaxThreads + 1, INT32_MAX}) {
    EXPECT_EQ(statusOfCreating(library, threads), GRAFT_ERROR_THREAD_COUNT);
    EXPECT_EQ(graftWorkspaceBytes(&library.table, threads), 0);
  }
  EXPECT_EQ(statusOfCreating(library, GraftMaxThreads), GRAFT_SUCCESS);
}

TEST(Context, ZeroThreadsMeansTheUsableProcessors) {
  TestLibrary library({1});
  cpu_set_t usable;
  ASSERT_EQ(sched_getaffinity(0, sizeof usable, &usable), 0);
  int threads = std::min<int>(CPU_COUNT(&usable), GraftMaxThreads);
  EXPECT_EQ(graftThreads(library.create(0).get()), threads);
  EXPECT_GE(graftWorkspaceBytes(&library.table, 0), graftWorkspaceBytes(&library.table, threads));
}

TEST(Context, ReportsAWorkspaceTooBigToAllocate) {
  TestLibrary library({1});
  library.table.arenaBytes = size_t{1} << 60;
  EXPECT_EQ(statusOfCreating(library, 1), GRAFT_ERROR_MEMORY);
}

TEST(Context, EndsItsWorkersIfOneCannotStart) {
  threadsAllowed = 2;
  threadsJoined = 0;
  EXPECT_EQ(statusOfCreating(TestLibrary({1}), 5), GRAFT_ERROR_THREAD_START);
  EXPECT_EQ(threadsJoined, 2);
  threadsAllowed = INT32_MAX;
}

TEST(Context, AllocatesOnlyAMissingWorkspace) {
  TestLibrary library({4, 1, 4});
  std::vector<char> workspace(graftWorkspaceBytes(&library.table, 2));
  int before = allocations;
  run(library.create(2, workspace.data()), doNothing);
  EXPECT_EQ(allocations, before);
  run(library.create(2), doNothing);
  EXPECT_EQ(allocations, before + 1);
}

TEST(Context, FitsAWorkspaceOfAnyAlignmentAndContent) {
  TestLibrary library({1, 3, 3});
  const int initialState = 7;
  library.table.initialStates = &initialState;
  library.table.stateBytes = sizeof initialState;
  const GraftState state = {"count", 0, sizeof initialState, sizeof initialState};
  library.table.states = {&state, 1, sizeof initialState, 0};
  size_t bytes = graftWorkspaceBytes(&library.table, 3);
  constexpr size_t margin = GraftCacheBlock;

  for (size_t shift = 0; shift < margin; ++shift) {
    std::vector<uint8_t> memory(bytes + margin + 1, 0xff);
    uint8_t* workspace = memory.data() + shift;
    auto fill = [&](void* part, size_t size, int value) {
      EXPECT_EQ(reinterpret_cast<uintptr_t>(part) % GraftAlignment, 0);
      EXPECT_GE(part, workspace);
      EXPECT_LE(static_cast<uint8_t*>(part) + size + GraftAlignment, workspace + bytes);
      std::memset(part, value, size);
    };
    Context context = library.create(3, workspace);
    std::barrier allBegun(3);
    for (int call = 0; call < 2; ++call)
      run(context, [&](const Share& share) {
        if (share.step > 0)
          allBegun.arrive_and_wait();
        std::span scratch(static_cast<char*>(share.scratch), library.table.scratchBytes);
        if (share.step == 0)
          fill(share.at<char>(GraftArena), library.table.arenaBytes, 0xee);
        else if (share.step == 1)
          fill(scratch.data(), scratch.size(), share.endTask);
        else
          EXPECT_THAT(scratch, Each(share.endTask));
        if (share.step == 2 && share.firstTask == 0) {
          EXPECT_EQ((*share.at<int>(GraftStates))++, initialState + call);
        }
      });
    context.reset();
    EXPECT_THAT(std::span(memory).first(shift), Each(0xff));
    EXPECT_THAT(std::span(memory).subspan(shift + bytes), Each(0xff));
  }
}

} // namespace
} // namespace graft
