#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The part of a recipe that is compiled into a training library; docs/models.md has the formulas.
// The defaults here are what a stored recipe means where it lacks a key, so they never change.

namespace graft::training {

struct Optimiser {
  enum class Kind : uint8_t { Sgd, Adam, AdamW };

  Kind kind = Kind::AdamW;
  double momentum = 0.9; ///< Adam's β₁.
  double beta2 = 0.999, epsilon = 1e-8;
  double weightDecay = 0; ///< Decoupled in AdamW, and part of the gradient in the others.
  bool decayNormsAndBiases = true;
  /// Unless 0, the step of a layer's weights is multiplied by their root mean square over this.
  double weightScale = 0;

  bool operator==(const Optimiser&) const = default;
};

/// loss = labelWeight · label + gate · (categoryWeight · category + featureWeight · feature +
/// relationWeight · relation). A loss of weight 0 is not computed, and is reported as 0.
struct Distillation {
  /// What is brought to a mean of 0 and a variance of 1 in both models' taps.
  enum class Standardise : uint8_t {
    None,
    Channels, ///< Each channel, over the batch and the positions.
    Tokens,   ///< Each position, over the channels.
  };
  /// Where the taps are when none is named.
  enum class DefaultTaps : uint8_t {
    Blocks, ///< Two blocks on the teacher's last grid.
    Last,   ///< The last feature map of each model.
    Stages, ///< That, and the last maps on the two grids before it.
  };

  double labelWeight = 1;
  double categoryWeight = 0.2, featureWeight = 0.2, relationWeight = 0.2;
  double temperature = 1;
  /// Standardises each sample's logits before the temperature divides them. It does not apply to
  /// binary cross-entropy, where a logit's sign is its answer.
  bool standardiseLogits = false;
  /// The gate for a sample on which the student's label loss is below the teacher's, from 0 to 1.
  /// For the others it is 1.
  double passedWeight = 1;
  /// Divides each of the teacher's taps by its root mean square over the batch. `standardiseTaps`
  /// makes it needless.
  bool scaleTaps = true;
  Standardise standardiseTaps = Standardise::None;
  DefaultTaps defaultTaps = DefaultTaps::Blocks;
  /// Lets `Blocks` pair grids of which neither divides the other. Other taps always may.
  bool resizeTaps = false;
  /// Names of nodes, in pairs. Empty means the default taps.
  std::vector<std::string> teacherTaps, studentTaps;

  bool operator==(const Distillation&) const = default;
};

/// With weight averaging, each state NAME of the student that training changes has a twin,
/// `average:NAME`. `apply` moves the twins, `evaluate` reads them, and a run ships them as NAME.
inline constexpr std::string_view averagePrefix = "average:";

struct Objective {
  enum class Loss : uint8_t { CrossEntropy, BinaryCrossEntropy };

  Loss loss = Loss::CrossEntropy;
  /// The share of each target that is spread evenly over the classes, or over yes and no; below 1.
  double labelSmoothing = 0;
  Optimiser optimiser;
  Distillation distillation; ///< Where there is a teacher.
  double normMomentum = 0.1; ///< How far one batch moves the running statistics.
  /// Below 1; 0 means no weight averaging. Step t keeps min(averageDecay, (t − 1) / (t + 9)) of the
  /// average.
  double averageDecay = 0;
  bool dropout = true;
  /// Layers by the start of their names, such as `features.0`. Their norms keep their statistics.
  std::vector<std::string> freeze;

  /// Adds the entry `saliency(image, targets [N, K]) -> saliency [N, H, W]`: for each pixel, the
  /// largest size over its colours of the gradient of Σ targets · logits. It runs the weights being
  /// trained in evaluation mode, and changes no state.
  bool saliency = false;
  /// Adds the entry `statistics(image, mask [N], share [1])`, with no outputs. It runs the weights
  /// that `evaluate` reads, without dropout, and moves the running statistics that `evaluate` reads
  /// by `share` of the way to the batch's. With share = real samples in this batch / real samples
  /// so far, they become the mean over the batches. A model with no norm to move has no such entry.
  bool reestimateNorms = false;

  bool operator==(const Objective&) const = default;
};

} // namespace graft::training
