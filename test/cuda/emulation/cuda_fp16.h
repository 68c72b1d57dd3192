#pragma once

struct __half {
  __half() = default;
  explicit __half(float real) : value_(static_cast<_Float16>(real)) {}
  explicit operator float() const { return value_; }

private:
  _Float16 value_;
};
