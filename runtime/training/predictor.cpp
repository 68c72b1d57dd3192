#include "runtime/training/predictor.h"

#include "runtime/error.h"

#include <algorithm>

namespace graft::training {
namespace {

const Classifier& classifierOf(const Manifest& manifest, const std::string& name) {
  if (!manifest.classifier)
    fail("{} records no labels or preprocessing; compile a run, or give 'graft compile' --labels, "
         "--mean, --deviation, --resize and --filter",
         name);
  return *manifest.classifier;
}

} // namespace

Predictor::Predictor(const LoadedLibrary& library, int threads, const std::string& name)
    : classifier_(classifierOf(library.manifest(), name)), context_(library, threads),
      takesAnyCount_(!library.manifest().batchSizes.empty()) {
  const std::vector<Manifest::Entry>& entries = library.manifest().entries;
  const auto entry = std::ranges::find_if(entries, [&](const Manifest::Entry& candidate) {
    return classifies(candidate, classifier_);
  });
  if (entry == entries.end())
    fail("{} has no entry that fits its recorded labels and picture size", name);
  const std::vector<int64_t>& sizes = library.manifest().batchSizes;
  entry_ =
      takesAnyCount_ ? std::ranges::max_element(sizes) - sizes.begin() : entry - entries.begin();
  logits_.resize(entries.at(entry_).outputs[0].bytes / sizeof(float));
}

void Predictor::run(std::span<const float> images, size_t count) {
  const std::array<void*, 2> arguments{const_cast<float*>(images.data()), logits_.data()};
  if (takesAnyCount_)
    context_.runBatch(count, arguments);
  else
    context_.run(entry_, arguments);
}

std::span<const float> Predictor::logits(size_t row) const {
  return std::span(logits_).subspan(row * classifier_.labels.size(), classifier_.labels.size());
}

} // namespace graft::training
