#include "grid.h"

#include "fail.h"
#include "fibre.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <sstream>
#include <utility>
#include <vector>

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

extern "C" uint64_t emulationSharedBegin[], emulationSharedEnd[];

namespace emulation {
namespace {

/// The order in which blocks, and the threads of a block, take their turns.
class Order {
public:
  Order() {
    const char* list = std::getenv("EMULATION_ORDER");
    std::istringstream stream(list != nullptr && *list != '\0' ? list : "forward,reverse");
    for (std::string name; std::getline(stream, name, ',');)
      names_.push_back(name);
    next();
  }

  void next() {
    const std::string& name = names_[taken_++ % names_.size()];
    unsigned seed = 0;
    reverse_ = name == "reverse";
    shuffle_ = std::sscanf(name.c_str(), "shuffle:%u", &seed) == 1;
    if (!reverse_ && !shuffle_ && name != "forward")
      fail("EMULATION_ORDER has '%s', not forward, reverse or shuffle:SEED", name.c_str());
    random_.seed(seed + 1);
  }

  void arrange(std::vector<unsigned>& turns, unsigned count) {
    turns.resize(count);
    std::iota(turns.begin(), turns.end(), 0);
    if (reverse_)
      std::reverse(turns.begin(), turns.end());
    if (shuffle_)
      std::shuffle(turns.begin(), turns.end(), random_);
  }

private:
  std::vector<std::string> names_;
  size_t taken_ = 0;
  bool reverse_ = false, shuffle_ = false;
  std::minstd_rand random_;
};

/// The threads that wait at one line of the source.
struct Meeting {
  unsigned count = 0;
  int line = 0;
};

struct Warp {
  Meeting meeting;
  std::array<void*, warpLanes> operands;
  std::array<unsigned, warpLanes> arrivals;
};

uint3 coordinates(unsigned index, dim3 extent) {
  return {index % extent.x, index / extent.x % extent.y, index / extent.x / extent.y};
}

/// All bits set is a NaN of every width. memset would object to the red zones.
__attribute__((no_builtin("memset"))) void spoilSharedMemory() {
  for (uint64_t* word = emulationSharedBegin; word != emulationSharedEnd; ++word)
    *word = ~uint64_t{0};
}

class Scheduler {
public:
  static Scheduler& instance() {
    static auto* scheduler = new Scheduler; // It outlives every static that may launch.
    return *scheduler;
  }

  void runGrid(const std::function<void()>& kernel) {
    kernel_ = &kernel;
    threads_ = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned thread = 0; thread < threads_; ++thread)
      indices_[thread] = coordinates(thread, blockDim);
    while (fibres_.size() < threads_)
      fibres_.emplace_back([] { instance().serve(); });
    std::vector<unsigned> blocks;
    order_.arrange(blocks, gridDim.x * gridDim.y * gridDim.z);
    for (const unsigned block : blocks) {
      blockIdx = coordinates(block, gridDim);
      runBlock();
    }
  }

  void takeNextOrder() { order_.next(); }

  bool barrier(bool vote, int line) {
    votes_ |= vote;
    if (arrive(barrier_, line, "barrier") == threads_) {
      barrier_ = {};
      outcome_ = std::exchange(votes_, false);
      releaseAll();
    }
    suspend(fibres_[running_]);
    return outcome_;
  }

  void joinWarp(void* operands, void (*combine)(void* const*), int line) {
    Warp& warp = warps_[running_ / warpLanes];
    warp.operands[running_ % warpLanes] = operands;
    warp.arrivals[warp.meeting.count] = running_;
    if (arrive(warp.meeting, line, "warp operation") == warpLanes) {
      warp.meeting = {};
      combine(warp.operands.data());
      ready_.insert(ready_.end(), warp.arrivals.rbegin(), warp.arrivals.rend());
    }
    suspend(fibres_[running_]);
  }

private:
  void runBlock() {
    spoilSharedMemory();
    finished_ = 0;
    releaseAll();
    suspend(host_);
    if (finished_ == threads_)
      return;
    for (const Warp& warp : warps_)
      if (warp.meeting.count != 0)
        fail("deadlock in block %u: only %u lanes reach the warp operation on line %d", blockIdx.x,
             warp.meeting.count, warp.meeting.line);
    fail("deadlock in block %u: only %u of %u threads reach the barrier on line %d", blockIdx.x,
         barrier_.count, threads_, barrier_.line);
  }

  [[noreturn]] void serve() {
    for (;;) {
      (*kernel_)();
      ++finished_;
      suspend(fibres_[running_]);
    }
  }

  unsigned arrive(Meeting& meeting, int line, const char* what) const {
    if (meeting.count != 0 && meeting.line != line)
      fail("divergent %s in block %u: thread %u is on line %d, and others on line %d", what,
           blockIdx.x, running_, line, meeting.line);
    meeting.line = line;
    return ++meeting.count;
  }

  void releaseAll() {
    order_.arrange(ready_, threads_);
    std::reverse(ready_.begin(), ready_.end());
  }

  void suspend(Fibre& current) {
    if (ready_.empty())
      return current.switchTo(host_);
    running_ = ready_.back();
    ready_.pop_back();
    threadIdx = indices_[running_];
    current.switchTo(fibres_[running_]);
  }

  Order order_;
  const std::function<void()>* kernel_ = nullptr;
  Fibre host_;
  std::vector<Fibre> fibres_;
  std::array<uint3, maxThreads> indices_;
  std::vector<unsigned> ready_; ///< The last runs next.
  unsigned threads_ = 0, running_ = 0, finished_ = 0;
  Meeting barrier_;
  bool votes_ = false, outcome_ = false;
  std::array<Warp, maxThreads / warpLanes> warps_;
};

} // namespace

void runGrid(dim3 grid, dim3 block, const std::function<void()>& kernel) {
  gridDim = grid;
  blockDim = block;
  Scheduler::instance().runGrid(kernel);
}

void takeNextOrder() { Scheduler::instance().takeNextOrder(); }

bool barrier(bool vote, int line) { return Scheduler::instance().barrier(vote, line); }

void joinWarp(void* operands, void (*combine)(void* const*), int line) {
  Scheduler::instance().joinWarp(operands, combine, line);
}

} // namespace emulation
