// libFuzzer's entry points. GRAFT_PARSER names the parser; tools/fuzz.py runs each in turn.

#include "runtime/error.h"
#include "test/fuzz/mutate_onnx.h"
#include "test/fuzz/parsers.h"

#include <cstdlib>

namespace {

/// The limits on models allow allocations that would make a run take seconds. Those fail here, as
/// on a small machine. A larger one than any limit allows goes on, for libFuzzer to report.
constexpr size_t largestQuickAllocation = 4 << 20, largestAllowedAllocation = size_t{2} << 30;
thread_local bool isParsing = false;

const std::string& parserName() {
  static const std::string name =
      std::getenv("GRAFT_PARSER") ? std::getenv("GRAFT_PARSER") : "onnx";
  return name;
}

} // namespace

// The linker sends each `operator new` here.
extern "C" void* __real__Znwm(size_t bytes);
extern "C" void* __wrap__Znwm(size_t bytes) {
  if (isParsing && bytes > largestQuickAllocation && bytes <= largestAllowedAllocation)
    throw std::bad_alloc();
  return __real__Znwm(bytes);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const graft::fuzz::Parser parse = graft::fuzz::allParsers().at(parserName());
  constexpr int keep = 0, leaveOutOfCorpus = -1;
  int verdict = keep;
  isParsing = true;
  try {
    parse({data, size});
  } catch (const graft::Error&) {
    verdict = keep;
  } catch (const std::bad_alloc&) {
    verdict = leaveOutOfCorpus;
  }
  isParsing = false;
  return verdict;
}

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  if (parserName() == "onnx" && seed % 4 != 0)
    if (const auto model = graft::fuzz::mutateOnnx({data, size}, seed);
        model && model->size() <= room)
      return model->copy(data, room);
  return LLVMFuzzerMutate(data, size, room);
}
