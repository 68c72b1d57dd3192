#pragma once

#include "runtime/loader.h"

namespace graft::training {

/// A compiled classifier, or the `evaluate` entry of a training library.
class Predictor {
public:
  /// Refuses a library without labels and preprocessing, calling it `name`.
  Predictor(const LoadedLibrary& library, int threads, const std::string& name);

  const Classifier& classifier() const { return classifier_; }
  /// Its index among the manifest's entries: of several batch sizes, the largest's.
  size_t entry() const { return entry_; }
  size_t batch() const { return logits_.size() / classifier_.labels.size(); }

  /// `images` are a whole batch, of which the first `count` matter.
  void run(std::span<const float> images, size_t count);
  /// Of one picture of the last batch.
  std::span<const float> logits(size_t row) const;

private:
  Classifier classifier_;
  LoadedContext context_;
  size_t entry_;
  bool takesAnyCount_;
  std::vector<float> logits_;
};

} // namespace graft::training
