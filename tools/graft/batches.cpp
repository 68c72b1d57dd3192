#include "tools/graft/batches.h"

#include "compiler/batch_sizes.h"
#include "frontend/several_batches.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {

Module loadEachBatchSize(const ModelOptions& options, Module (*load)(const ModelOptions&)) {
  constexpr size_t mostSizes = 16;
  const auto isList = [](const std::string& setting) {
    return parseDimSetting(setting).sizes.size() > 1;
  };
  const auto listed = std::ranges::find_if(options.dims, isList);
  if (listed == options.dims.end())
    return load(options);
  if (const auto other = std::find_if(listed + 1, options.dims.end(), isList);
      other != options.dims.end())
    fail("--dim {}: only one dimension, the batch, can have several sizes", *other);
  const DimSetting setting = parseDimSetting(*listed);
  const Ints& sizes = setting.sizes;
  if (sizes.size() > mostSizes || std::set(sizes.begin(), sizes.end()).size() < sizes.size())
    fail("--dim {}: give up to {} sizes, each once", *listed, mostSizes);
  return withBatchSizes(sizes, [&](int64_t size) {
    ModelOptions one = options;
    one.dims[listed - options.dims.begin()] = fmt::format("{}={}", setting.symbol, size);
    return load(one);
  });
}

Manifest::Entry batchEntry(const Manifest& manifest, int64_t count) {
  const Manifest::Entry& one = manifest.entries.at(BatchSizes{manifest.batchSizes}.entryOfOne());
  Manifest::Entry entry{std::string(BatchSizes::call), one.inputs, one.outputs};
  size_t index = 0;
  for (auto* tensors : {&entry.inputs, &entry.outputs})
    for (Manifest::Tensor& tensor : *tensors)
      if (manifest.sampleBytes.at(index++) != 0) {
        tensor.shape.at(0) *= count;
        tensor.bytes *= count;
      }
  return entry;
}

int64_t countSamples(const Arrays& arguments, std::span<const int64_t> sampleBytes) {
  int64_t count = 0;
  for (size_t index = 0; index < arguments.size(); ++index)
    if (sampleBytes[index] != 0)
      count = std::max(count, std::ssize(arguments[index].bytes()) / sampleBytes[index]);
  return count;
}

Arrays takeSamples(const Arrays& arguments, std::span<const int64_t> sampleBytes, int64_t first,
                   int64_t count) {
  Arrays taken = arguments;
  for (size_t index = 0; index < taken.size(); ++index) {
    Array& array = taken[index];
    const int64_t each = sampleBytes[index];
    if (each == 0)
      continue;
    const int64_t held = std::ssize(array.bytes()) / each;
    if (held == 0)
      fail("--input holds no sample");
    std::vector<std::byte> bytes;
    for (int64_t sample = first; sample < first + count; ++sample)
      std::ranges::copy(array.bytes().subspan(sample % held * each, each),
                        std::back_inserter(bytes));
    Shape shape = array.shape();
    shape[0] = shape[0] / held * count;
    array = Array(array.dtype(), shape, std::move(bytes));
  }
  return taken;
}

} // namespace graft
