#pragma once

#include "compiler/trial.h"
#include "runtime/manifest.h"
#include "tools/graft/model.h"

// Models and libraries with several batch sizes.

namespace graft {

/// What `load` gives, or if `--dim` lists sizes, one module with an entry for each.
Module loadEachBatchSize(const ModelOptions& options, Module (*load)(const ModelOptions&));

/// In a `Call`, stands for `NAME_run_batch`.
inline size_t anyCountEntry(const Manifest& manifest) { return manifest.entries.size(); }

/// The tensors of `NAME_run_batch`, for so many samples.
Manifest::Entry batchEntry(const Manifest& manifest, int64_t count);

/// How many samples the largest of these arguments holds. `sampleBytes` starts with theirs.
int64_t countSamples(const Arrays& arguments, std::span<const int64_t> sampleBytes);

/// `count` samples from `first` on, going round if there are too few. Shared arguments stay whole.
Arrays takeSamples(const Arrays& arguments, std::span<const int64_t> sampleBytes, int64_t first,
                   int64_t count);

} // namespace graft
