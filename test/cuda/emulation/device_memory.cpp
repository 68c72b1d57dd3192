#include "device_memory.h"

#include "calls.h"
#include "grid.h"
#include "streams.h"

#include <sanitizer/asan_interface.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

using namespace emulation;

namespace {

constexpr size_t alignment = 256;

std::map<const char*, size_t> allocations;

cudaError_t queueCopy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                      cudaStream_t stream) {
  const bool toDevice = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool fromDevice = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (bytes == 0)
    return cudaSuccess;
  if (isDeviceMemory(to, bytes) != toDevice || isDeviceMemory(from, bytes) != fromDevice)
    return cudaErrorInvalidValue;
  // Pageable memory is staged at once, though it may reach the device much later.
  std::string staged;
  if (kind == cudaMemcpyHostToDevice) {
    emulationLedger.uploadedBytes += static_cast<long>(bytes);
    if (!isCapturing(stream))
      staged.assign(static_cast<const char*>(from), bytes);
  }
  return submit(stream, {[=, staged = std::move(staged)] {
                  const DeviceAccess access;
                  std::memcpy(to, staged.empty() ? from : staged.data(), bytes);
                }});
}

} // namespace

namespace emulation {

bool isDeviceMemory(const void* pointer, size_t bytes) {
  const auto* first = static_cast<const char*>(pointer);
  auto holder = allocations.upper_bound(first);
  return holder-- != allocations.begin() && first + bytes <= holder->first + holder->second;
}

DeviceAccess::DeviceAccess() {
  for (const auto& [start, bytes] : allocations)
    __asan_unpoison_memory_region(start, bytes);
}

DeviceAccess::~DeviceAccess() {
  for (const auto& [start, bytes] : allocations)
    __asan_poison_memory_region(start, bytes);
}

} // namespace emulation

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call(__func__, [&] {
    if (const cudaError_t error = forbidInCapture())
      return error;
    if (posix_memalign(pointer, alignment, bytes) != 0)
      return cudaErrorMemoryAllocation;
    std::memset(*pointer, 0xff, bytes);
    __asan_poison_memory_region(*pointer, bytes);
    allocations[static_cast<char*>(*pointer)] = bytes;
    ++emulationLedger.allocations;
    ++emulationLedger.liveResources;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* pointer) {
  return closingCall(__func__, [&] {
    if (const cudaError_t error = forbidInCapture(); error != cudaSuccess || pointer == nullptr)
      return error;
    finishEverything();
    if (allocations.erase(static_cast<char*>(pointer)) == 0)
      return cudaErrorInvalidValue;
    std::free(pointer);
    --emulationLedger.liveResources;
    if (allocations.empty())
      takeNextOrder();
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    if (const cudaError_t error = forbidInCapture())
      return error;
    finishStream(nullptr);
    const cudaError_t error = queueCopy(to, from, bytes, kind, nullptr);
    // CUDA promises that a copy has ended only if the host receives it.
    if (!isDeviceMemory(to, bytes))
      finishStream(nullptr);
    return error;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] { return queueCopy(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    if (!isDeviceMemory(to, bytes))
      return cudaErrorInvalidValue;
    return submit(stream, {[=] {
                    const DeviceAccess access;
                    std::memset(to, byte, bytes);
                  }});
  });
}
