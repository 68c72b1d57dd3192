#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace graft {

/// Calls `work(index)` for every index below `count`, on this thread and `threads - 1` more.
/// An exception stops the rest and is thrown here.
void inParallel(size_t count, int threads, const auto& work) {
  std::atomic<size_t> next = 0;
  auto takeTurns = [&] {
    try {
      for (size_t index = next++; index < count; index = next++)
        work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (size_t started = 1; started < std::min<size_t>(std::max(threads, 1), count); ++started)
    others.push_back(std::async(std::launch::async, takeTurns));
  takeTurns();
  for (std::future<void>& other : others)
    other.get();
}

} // namespace graft
