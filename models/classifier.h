#pragma once

#include "frontend/builder.h"

#include <functional>

// A classifier is a module from one image, f32 [N, 3, H, W], to logits, f32 [N, K].

namespace graft::training {

/// Refuses any other module. The functions below take only classifiers.
void checkClassifier(const Module& model);

Shape imageShape(const Module& model);
int64_t classCount(const Module& model);
/// False for a file whose exporter folded batch norm into the convolutions.
bool hasNorms(const Module& model);

/// A classifier from `image` to the `logits` that `body` gives, with the metadata of `model`.
Module wrapped(const Module& model, const Shape& image,
               const std::function<dsl::Tensor(const dsl::Tensor& image)>& body);

} // namespace graft::training
