#pragma once

#include <stdint.h>

struct __nv_bfloat16 {
  __nv_bfloat16() = default;

  /// Rounds to the nearest, and ties to even.
  explicit __nv_bfloat16(float real) {
    const auto wide = __builtin_bit_cast(uint32_t, real);
    bits_ = __builtin_isnan(real) ? 0x7fff : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
  }

  explicit operator float() const { return __builtin_bit_cast(float, uint32_t{bits_} << 16); }

private:
  uint16_t bits_;
};
