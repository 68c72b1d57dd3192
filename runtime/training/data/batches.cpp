#include "runtime/training/data/batches.h"

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/training/data/keep_augment.h"
#include "runtime/training/data/mixing.h"
#include "runtime/training/data/rendering.h"

namespace graft::training {
namespace {

Canvas canvasOf(std::vector<float>& image, size_t row, const PictureStore& pictures) {
  return {&image[row * valueCount(pictures.preprocessing())], pictures.preprocessing()};
}

} // namespace

Batches::Batches(const DataSet& data, const PictureStore& pictures,
                 const PictureStore* teacherPictures, size_t size, int threads)
    : data_(data), pictures_(pictures), teacherPictures_(teacherPictures), size_(size),
      threads_(threads) {}

void Batches::start(BatchPlan plan) {
  filling_ = {}; // This waits for it.
  plan_ = std::move(plan);
  position_ = 0;
  fillInBackground();
}

const Batch* Batches::next() {
  if (!filling_.valid())
    return nullptr;
  filling_.get();
  const Batch& ready = buffers_[position_++ % 2].batch;
  fillInBackground();
  return &ready;
}

void Batches::keep(std::span<const float> saliency) {
  const std::vector<Draw>& draws = plan_.at(position_ - 1);
  Buffer& buffer = buffers_[(position_ - 1) % 2];
  const size_t inputs = buffer.batch.image.size(), values = saliency.size() / size_;
  if (saliency.size() != inputs && 3 * saliency.size() != inputs)
    fail("a saliency of {} values does not fit a batch of {}", saliency.size(), inputs);
  inParallel(draws.size(), threads_, [&](size_t row) {
    const std::optional<Keeping>& keeping = draws[row].keeping;
    if (!keeping)
      return;
    const Canvas own = canvasOf(buffer.batch.image, row, pictures_);
    const Region region =
        chooseRegion(saliency.subspan(row * values, values), own.height, own.width, *keeping);
    auto finish = [&](const PictureStore& pictures, auto& image, auto& changed) {
      if (keeping->pastes)
        changeAround(region, canvasOf(image, row, pictures), canvasOf(changed, row, pictures));
      else
        canvasOf(image, row, pictures).blank(region);
    };
    finish(pictures_, buffer.batch.image, buffer.changed);
    if (teacherPictures_)
      finish(*teacherPictures_, buffer.batch.teacherImage, buffer.teacherChanged);
  });
}

void Batches::fillInBackground() {
  if (position_ < plan_.size())
    filling_ =
        std::async(std::launch::async, [this] { fill(buffers_[position_ % 2], plan_[position_]); });
}

void Batches::fill(Buffer& buffer, const std::vector<Draw>& draws) const {
  Batch& batch = buffer.batch;
  const size_t classes = data_.classes.size();
  batch.samples.clear();
  batch.mask.assign(size_, 0);
  for (size_t row = 0; row < draws.size(); ++row) {
    batch.samples.push_back(draws[row].sample);
    batch.mask.at(row) = 1;
  }
  renderRows(pictures_, draws, size_, threads_, batch.image, buffer.changed);
  if (teacherPictures_)
    renderRows(*teacherPictures_, draws, size_, threads_, batch.teacherImage,
               buffer.teacherChanged);

  batch.targets.assign(size_ * classes, 0);
  for (size_t row = 0; row < draws.size(); ++row) {
    auto addLabels = [&](const View& view, float share) {
      for (size_t label : data_.samples.at(view.sample).labels)
        batch.targets[row * classes + label] += share;
    };
    const std::optional<Mix>& mix = draws[row].mix;
    const float share = mix ? partnersShare(canvasOf(batch.image, row, pictures_), *mix) : 0;
    addLabels(draws[row], 1 - share);
    if (mix)
      addLabels(mix->partner, share);
  }
}

} // namespace graft::training
