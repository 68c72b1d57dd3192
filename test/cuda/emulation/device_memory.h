#pragma once

#include <cstddef>

namespace emulation {

/// Whether one allocation on any device holds all of these bytes.
bool isDeviceMemory(const void* pointer, size_t bytes);

/// AddressSanitizer reports any use of device memory, except while one of these lives.
struct DeviceAccess {
  DeviceAccess();
  ~DeviceAccess();
};

} // namespace emulation
