#include "models/training/training_module.h"

#include "frontend/layer_names.h"
#include "models/classifier.h"
#include "models/training/distillation.h"
#include "models/training/losses.h"
#include "models/training/optimisers.h"
#include "runtime/error.h"

namespace graft::training {
namespace {

using dsl::Scope, dsl::Tensors;

constexpr std::string_view teacherPrefix = "teacher:", mapPrefix = "distil:",
                           gradientPrefix = "gradient:", optimiserPrefix = "optimiser:";

void checkStudent(const Module& student) {
  checkClassifier(student);
  for (const auto& [name, state] : student.states)
    for (const std::string_view prefix :
         {teacherPrefix, mapPrefix, gradientPrefix, optimiserPrefix, averagePrefix})
      if (name.starts_with(prefix))
        fail("the model has a weight named '{}', but training keeps names that start with '{}' "
             "for itself; rename it",
             name, prefix);
}

void checkTeacher(const Module& teacher, const Module& student) {
  checkClassifier(teacher);
  if (imageShape(teacher)[0] != imageShape(student)[0])
    fail("the teacher has a batch of {} and the student one of {}", imageShape(teacher)[0],
         imageShape(student)[0]);
  if (classCount(teacher) != classCount(student))
    fail("the teacher has {} classes and the student {}", classCount(teacher), classCount(student));
}

const std::string& nameOf(const Tensor& parameter) {
  return parameter.value()->producer->as<op::Read>()->state;
}

Tensor gradientSumOf(const Scope& root, const Tensor& parameter) {
  return (root / gradientPrefix).state(nameOf(parameter), parameter.shape(), {});
}

Tensor sampleCountOf(const Scope& root) { return (root / gradientPrefix).state("", {1}, {}); }

class TrainingBuilder {
public:
  TrainingBuilder(const Module& student, const Teacher* teacher, const Objective& objective,
                  uint64_t seed, const NoteSink& note)
      : student_(student), teacher_(teacher), objective_(objective), note_(note), builder_(seed),
        frozen_(statesOf(student, objective.freeze)) {}

  Module run() {
    addGradients(builder_.entry("gradients"));
    addApply(builder_.entry("apply"));
    addEvaluate(builder_.entry("evaluate"));
    if (objective_.saliency)
      addSaliency(builder_.entry("saliency"));
    if (objective_.reestimateNorms && !statistics_.empty())
      addStatistics(builder_.entry("statistics"));
    Module module = builder_.finish();
    module.metadata = student_.metadata;
    return module;
  }

private:
  void addGradients(const Scope& root) {
    const Shape shape = imageShape(student_);
    const Tensor image = root.input("image", shape);
    const bool ownImage =
        teacher_ != nullptr && (teacher_->ownImage || imageShape(teacher_->model) != shape);
    const Tensor teacherImage =
        ownImage ? root.input("teacher_image", imageShape(teacher_->model)) : image;
    const Tensor targets = root.input("targets", {shape[0], classCount(student_)});
    const Tensor mask = root.input("mask", {shape[0]});
    const Tensor seed = root.input("seed", {1}, DType::U32);

    const Scope scope = root / "loss";
    const dsl::Samples samples(mask.in(scope));
    // The teacher goes first, so that its tensors are gone before the student's pile up.
    std::optional<dsl::Submodel> teacher;
    if (teacher_ != nullptr)
      teacher = call(root / teacherPrefix, teacher_->model, {teacherImage});
    const dsl::Submodel student =
        call(root, student_, {image},
             dsl::TrainingMode{samples, objective_.dropout ? std::optional(seed) : std::nullopt,
                               objective_.normMomentum, frozen_});
    collectParameters(student);
    statistics_ = student.statistics;

    const Tensor logits = student.outputs[0].in(scope / "label");
    const Tensor label = labelLoss(objective_.loss, logits, targets, objective_.labelSmoothing);
    Losses losses{label, label};
    if (teacher) {
      const std::vector<Tap> taps =
          usesTaps(objective_.distillation)
              ? findTaps(teacher_->model, student_, objective_.distillation, note_)
              : std::vector<Tap>{};
      losses = distil({*teacher, student, taps, targets, samples, scope, root / mapPrefix},
                      objective_, label, parameters_);
    }
    const Tensor total = losses.total.in(scope);

    Tensors means{samples.mean(total)};
    for (const auto& term : {losses.label, losses.category, losses.feature, losses.relation})
      means.push_back(term ? samples.mean(*term)
                           : scope.constant(Array::filled(DType::F32, {1}, 0)));
    root.output("losses", concat(means, 0));
    root.output("logits", logits);
    accumulate(root, samples.sum(total), samples.count());
  }

  void collectParameters(const dsl::Submodel& student) {
    std::set<std::string> seen = frozen_;
    for (const Node* node : student_.main().nodesOf<op::Read>()) {
      const std::string& name = node->as<op::Read>()->state;
      if (!student_.states.at(name).trainable || !seen.insert(name).second)
        continue;
      const Tensor& parameter = parameters_.emplace_back(student.tensors.at(node->result()));
      if (parameter.dtype() != DType::F32)
        fail("the parameter '{}' is {}, but training is in f32; export the model with that type",
             name, toString(parameter.dtype()));
    }
    if (parameters_.empty())
      fail("there is nothing to train: {}",
           frozen_.empty() ? "the model has no parameters" : "every layer is frozen");
  }

  void accumulate(const Scope& root, const Tensor& loss, const Tensor& count) {
    for (const Tensor& parameter : parameters_) {
      const Tensor sum = gradientSumOf(root, parameter);
      assign(sum, sum + gradient(loss, parameter.in(root / gradientPrefix / nameOf(parameter))));
    }
    assign(sampleCountOf(root), sampleCountOf(root) + count);
  }

  void addApply(const Scope& root) {
    const Tensor rate = root.input("learning_rate", {1}), step = root.input("step", {1});
    const Update update(root / optimiserPrefix, objective_.optimiser, rate, step);
    const MovingAverage moving(objective_.averageDecay, step.in(root / averagePrefix));
    const auto average = [&](const std::string& name, const Tensor& value) {
      if (isAveraged() && student_.states.contains(name))
        moving.move(shipped(root).adopt(name, student_.states.at(name)), value);
    };
    const auto clear = [](const Tensor& state) {
      assign(state, broadcast(scalarLike(state, 0), state.shape()));
    };
    const Tensor count = sampleCountOf(root), share = 1 / where(greater(count, 0), count, 1);
    for (const Tensor& read : parameters_) {
      const Tensor parameter = root.parameter(nameOf(read), read.shape(), {});
      const Tensor sum = gradientSumOf(root, parameter).in(root / optimiserPrefix / nameOf(read));
      const Tensor gradient = share * reshape(sum, {-1});
      average(nameOf(read), update.apply(parameter, gradient, isNormOrBias(read.value())));
      clear(sum);
    }
    clear(count);
    for (const std::string& name : statistics_)
      average(name, root.adopt(name, student_.states.at(name)));
  }

  bool isAveraged() const { return objective_.averageDecay != 0; }
  /// Holds the weights that a run keeps. A twin that nothing assigns keeps its first value, as the
  /// frozen state that it stands for does.
  Scope shipped(const Scope& root) const { return isAveraged() ? root / averagePrefix : root; }

  void addEvaluate(const Scope& root) const {
    const Tensor image = root.input("image", imageShape(student_));
    root.output("logits", call(shipped(root), student_, {image}).outputs[0]);
  }

  void addSaliency(const Scope& root) const {
    const Tensor image = root.input("image", imageShape(student_));
    const Tensor targets = root.input("targets", {image.size(0), classCount(student_)});
    const Tensor score = call(root, student_, {image}).outputs[0] * targets;
    const Tensor slopes = gradient(score, image.in(root / "saliency"));
    root.output("saliency", squeeze(largest(abs(slopes), {1}), {1}));
  }

  void addStatistics(const Scope& root) const {
    const Tensor image = root.input("image", imageShape(student_));
    const dsl::Samples samples(root.input("mask", {image.size(0)}));
    call(shipped(root), student_, {image},
         dsl::TrainingMode{samples, std::nullopt, root.input("share", {1}), frozen_});
  }

  const Module& student_;
  const Teacher* teacher_;
  const Objective& objective_;
  const NoteSink& note_;
  dsl::Builder builder_;
  std::set<std::string> frozen_;
  Tensors parameters_;                  ///< Those that are trained, as `gradients` reads them.
  std::vector<std::string> statistics_; ///< Those that `gradients` moves.
};

} // namespace

Module buildTrainingModule(const Module& student, const Teacher* teacher,
                           const Objective& objective, uint64_t seed, const NoteSink& note) {
  checkStudent(student);
  if (teacher != nullptr)
    checkTeacher(teacher->model, student);
  return TrainingBuilder(student, teacher, objective, seed, note).run();
}

} // namespace graft::training
