#pragma once

#include "runtime/classifier.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

/// What `NAME.json` says about a compiled library.
struct Manifest {
  struct Tensor {
    std::string name;
    std::string dtype; ///< As the text form spells it, such as `f32`.
    std::vector<int64_t> shape;
    int64_t bytes = 0;
  };

  /// One fused op: a run of its entry's steps.
  struct Kernel {
    std::string summary;
    std::vector<std::string> fusions;
    std::vector<std::string> sources; ///< Names of nodes in the user's model.
    int64_t multiplyAdds = 0;
    size_t firstStep = 0, stepCount = 0;
  };

  struct Entry {
    std::string name;
    std::vector<Tensor> inputs, outputs;
    size_t stepCount = 0;
    std::vector<Kernel> kernels;
  };

  static constexpr std::string_view cuda = "cuda";

  std::string name;
  std::string target;
  std::string architecture; ///< `x86_64`, `aarch64`, `armv7`, `aarch64-android` or `cuda`.
  std::string precision;
  std::vector<std::string> variants; ///< Fastest first. For CUDA, one such as `sm_87`.
  int64_t workspaceBytes = 0;        ///< For one thread.
  int64_t weightBytes = 0;
  std::vector<Entry> entries;
  /// Where the entries are one model at several batch sizes: that of each, and what a sample takes
  /// of each input and then each output. Samples share an input of which they take 0 bytes.
  std::vector<int64_t> batchSizes, sampleBytes;
  int64_t libraryBytes = 0; ///< Of `libNAME.so`; 0 for CUDA.
  uint32_t checksum = 0;
  /// What a context keeps between calls, in the order of their names.
  std::vector<Tensor> states;
  std::optional<Classifier> classifier; ///< Where the model came with labels and preprocessing.
  std::optional<Classifier> teacher;    ///< Where a training library takes `teacher_image`.
  std::optional<int64_t> parameters;    ///< Of a classifier for inference, before any was folded.
};

/// What `manifest.checksum` should be: a CRC-32 that ties the other fields to `libNAME.so`. A CUDA
/// library may be built later, so its bytes are left out, and it holds the checksum instead.
uint32_t checksumOf(Manifest manifest, std::string_view sharedLibrary);

/// Whether the entry turns a batch of the classifier's pictures into their logits.
bool classifies(const Manifest::Entry& entry, const Classifier& classifier);

/// Whether the first hundred bytes of a file mark it as a manifest.
bool startsLikeManifest(std::string_view text);

/// Invalid UTF-8 in a name becomes U+FFFD.
std::string toJson(const Manifest& manifest);

/// Throws `std::runtime_error`, saying what is wrong with the text.
Manifest parseManifest(std::string_view text);

} // namespace graft
