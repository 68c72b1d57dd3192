#include "tools/graft/reporting/floors.h"

#include "tools/graft/peak.h"

#include <bit>

namespace graft {
namespace {

/// How many products one lane of an instruction adds up, at most.
double productsInLane(const Variant& variant, DType factors) {
  if (factors != DType::F32 && variant.hasDotProduct(factors))
    return 4 / static_cast<double>(byteWidth(factors));
  return isByte(factors) ? 2 : 1; // Bytes are otherwise widened to 16 bits.
}

/// A working set's size decides which cache it stays in. Threads each take a share of it.
class ReadingRates {
public:
  explicit ReadingRates(int threads) : threads_(threads) {}

  double of(int64_t workingSet) {
    constexpr int64_t smallest = 16 << 10;
    // Rounding down, to measure few sizes, can only lower a floor.
    const uint64_t share = std::bit_floor<uint64_t>(std::max(workingSet / threads_, smallest));
    const auto [found, isNew] = rates_.try_emplace(share);
    if (isNew)
      found->second = measurePeakReading(static_cast<int64_t>(share)) * threads_;
    return found->second;
  }

private:
  int threads_;
  std::map<uint64_t, double> rates_;
};

} // namespace

void addFloors(ModelView& model, const EntryTrace& trace, const Variant& variant, DType factors) {
  ModelView::Timing& timing = model.timing.value();
  ReadingRates rates(timing.threads);
  // All the other weights pass between two uses of one, whereas a tensor has just been written.
  int64_t weightsRead = 0;
  for (const ModelView::Kernel& kernel : model.kernels)
    weightsRead += kernel.weightBytes;
  timing.readingRate = rates.of(std::min(weightsRead, model.weightBytes));
  for (size_t index = 0; index < model.kernels.size(); ++index) {
    ModelView::Kernel& kernel = model.kernels[index];
    const DType multiplied = trace.kernels[index].multipliesBytes ? DType::I8 : factors;
    kernel.arithmeticFloor = static_cast<double>(trace.kernels[index].work.multiplyAdds) /
                             (timing.multiplyAddRate * productsInLane(variant, multiplied));
    kernel.memoryFloor =
        std::max(static_cast<double>(kernel.weightBytes) / timing.readingRate,
                 static_cast<double>(kernel.tensorBytes) / rates.of(kernel.tensorBytes));
  }
}

} // namespace graft
