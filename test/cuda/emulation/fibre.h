#pragma once

#include <cstddef>

namespace emulation {

/// A stack and a place to resume, with switches that AddressSanitizer can follow.
class Fibre {
public:
  /// Stands for whichever thread of the host switches away from it.
  Fibre() = default;
  /// Calls `body`, which never returns, when first switched to. The stack is never freed.
  explicit Fibre(void (*body)());

  /// Suspends this fibre, which must be the running one.
  void switchTo(Fibre& next);

private:
  static void start();
  static void finishSwitch();

  void (*body_)() = nullptr;
  void* stackPointer_ = nullptr;
  const void* stackBottom_ = nullptr;
  size_t stackBytes_ = 0;
};

} // namespace emulation
