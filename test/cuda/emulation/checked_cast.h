#pragma once

// A GPU faults on a misaligned vector load. Such a load is a copy of a whole struct, whose
// alignment the sanitizer does not check, so the cast that precedes it is checked instead.

#include <type_traits>

namespace emulation {

template <class To, class = void>
constexpr bool pointsToData = false;
template <class T>
constexpr bool pointsToData<T*, std::enable_if_t<std::is_object_v<T>, decltype(void(sizeof(T)))>> =
    true;

template <class To, class From>
__attribute__((always_inline)) inline To checkedCast(From&& from) {
  To to = reinterpret_cast<To>(from);
  if constexpr (pointsToData<To>) [[maybe_unused]]
    auto& bound = *to; // The sanitizer does check a reference.
  return to;
}

} // namespace emulation

#pragma clang diagnostic ignored "-Wkeyword-macro"
#define reinterpret_cast ::emulation::checkedCast
