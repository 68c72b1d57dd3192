#pragma once

#include "compiler/type.h"

namespace graft {

struct Module;

/// Of a module whose entries are one model at several batch sizes.
struct BatchSizes {
  /// The metadata that marks such a module. It lists the sizes, as in `1,8,32`.
  static constexpr std::string_view metadataKey = "graft.batch_sizes";
  /// The library's call that takes any count.
  static constexpr std::string_view call = "run_batch";

  Ints sizes; ///< Of each entry. One of them is 1.
  /// What a sample takes of each input and then each output, whose axis 0 it divides. It is 0 for
  /// an input that all samples share.
  Ints sampleBytes;

  size_t entryOfOne() const;
  /// The entries' indices, from the largest size to the smallest.
  Ints largestFirst() const;
};

/// Nothing for a module that is not marked. Refuses tensors that do not grow in step with the
/// sizes.
std::optional<BatchSizes> batchSizesOf(const Module& module);

/// Such as `1,8,32`. Nothing unless each is a number from 1 to `maxElements`.
std::optional<Ints> parseSizes(std::string_view list);

} // namespace graft
