#include "calls.h"

#include "fail.h"

#include <mutex>
#include <string_view>
#include <utility>

EmulationLedger emulationLedger;

namespace emulation {
namespace {

constexpr int deviceCount = 2;

std::mutex lock;
thread_local cudaError_t lastError = cudaSuccess;
thread_local int chosenDevice = 0;

const char* setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

__attribute__((constructor)) void start() {
  emulationLedger.failingCall = std::atol(setting("EMULATION_FAILING_CALL"));
  const auto checkForLeaks = [](int status, void*) {
    if (status == 0 && emulationLedger.liveResources != 0)
      fail("%ld allocations, streams, events or graphs leaked", emulationLedger.liveResources);
  };
  on_exit(checkForLeaks, nullptr);
}

cudaError_t refusal(const char* name) {
  const std::string_view device = setting("EMULATION_DEVICE");
  if (device == "no-driver")
    return cudaErrorInsufficientDriver;
  if (device == "none")
    return cudaErrorNoDevice;
  if (++emulationLedger.calls != emulationLedger.failingCall)
    return cudaSuccess;
  emulationLedger.failedCall = name;
  return std::string_view(name) == "cudaMalloc" ? cudaErrorMemoryAllocation : cudaErrorUnknown;
}

cudaError_t keep(cudaError_t error) { return error == cudaSuccess ? error : lastError = error; }

cudaError_t answer(const char* name, int* result, int value) {
  return call(name, [&] {
    *result = value;
    return cudaSuccess;
  });
}

} // namespace

cudaError_t call(const char* name, const Body& body) {
  const std::lock_guard guard(lock);
  const cudaError_t refused = refusal(name);
  return keep(refused != cudaSuccess ? refused : body());
}

cudaError_t closingCall(const char* name, const Body& body) {
  const std::lock_guard guard(lock);
  const cudaError_t refused = refusal(name), error = body();
  return keep(refused != cudaSuccess ? refused : error);
}

int currentDevice() { return chosenDevice; }

int deviceArchitecture() {
  int number = 0;
  return std::sscanf(setting("EMULATION_DEVICE"), "sm_%d", &number) == 1 ? number : 999;
}

} // namespace emulation

using namespace emulation;

cudaError_t cudaGetLastError() { return std::exchange(lastError, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
#define EMULATION_CASE(name, code)                                                                 \
  case name:                                                                                       \
    return #name;
  switch (error) { EMULATION_ERRORS(EMULATION_CASE) }
  return "unrecognized error code";
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return answer(__func__, version, CUDART_VERSION);
}
cudaError_t cudaDriverGetVersion(int* version) { return answer(__func__, version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return answer(__func__, count, deviceCount); }
cudaError_t cudaGetDevice(int* device) { return answer(__func__, device, chosenDevice); }

cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&] {
    if (device < 0 || device >= deviceCount)
      return cudaErrorInvalidDevice;
    chosenDevice = device;
    return cudaSuccess;
  });
}
