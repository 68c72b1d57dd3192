#pragma once

#include "frontend/dims.h"
#include "frontend/notes.h"
#include "models/classifier.h"

#include <filesystem>

// Getting a classifier ready for training, and keeping the result. A refusal leaves the model as it
// was.

namespace graft::training {

using Labels = std::vector<std::string>;

/// A built-in whose weights start as they would in PyTorch. `dims` are those of `buildBuiltin`.
Module untrainedBuiltin(std::string_view name, const Dims& dims, uint64_t seed);

struct ImageSize {
  int64_t batch = 1;
  int64_t height = 0, width = 0; ///< 0 keeps the file's size, and is refused where it has none.
};

/// An ONNX classifier, with its weights as named parameters and its metadata, through
/// `asClassifier`. A refusal starts with the file's name.
Module importClassifier(const std::filesystem::path& file, const ImageSize& size,
                        const NoteSink& note = {});

/// Makes a model take `image` [batch, 3, H, W] and give `logits` [batch, K]: it is rebatched, a
/// channels-last input is transposed, and a final softmax is dropped with a note.
Module asClassifier(const Module& model, int64_t batch, const NoteSink& note = {});

/// Gives the model one logit for each of `wanted`. A class that is among `known`, the model's own
/// labels, keeps its row of the last layer, and the other rows start afresh. `known` may be empty.
void replaceHead(Module& model, const Labels& known, const Labels& wanted, uint64_t seed);

/// Makes a teacher whose labels are `known` give the logits of `wanted`, in that order. Refuses a
/// class that it lacks.
void selectLogits(Module& teacher, const Labels& known, const Labels& wanted);

/// Starts the named layers afresh. A name that matches nothing is refused with those that exist.
void reinitialise(Module& model, const std::vector<std::string>& layers, uint64_t seed);

/// Sets each state of the model for which `trained` has a tensor. It passes over the other tensors,
/// such as the optimiser's, and refuses a misshapen one.
void setStates(Module& model, const std::map<std::string, Array>& trained);

/// Writes ONNX with the model's norms, dropout, names and metadata, and the symbolic size `batch`.
void exportClassifier(const Module& model, const std::filesystem::path& file);

} // namespace graft::training
