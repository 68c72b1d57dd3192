#include "runtime/training/loop.h"

#include "runtime/error.h"
#include "runtime/training/data/epoch.h"
#include "runtime/training/fitting.h"
#include "runtime/training/interruption.h"
#include "runtime/training/progress.h"

#include <cmath>

namespace graft::training {
namespace {

/// Going on from the checkpoint would meet it again.
class Divergence : public Error {
  using Error::Error;
};

class Loop {
public:
  Loop(const Course& course, Learner& learner, Batches& batches, Ranks& ranks, Saver* saver)
      : course_(course), recipe_(course.recipe), learner_(learner), batches_(batches),
        ranks_(ranks), saver_(saver),
        stepsPerEpoch_(stepsPerEpoch(recipe_, course.splits.train.size())),
        progress_(recipe_.epochs, stepsPerEpoch_, !ranks.isFirst()) {}

  void restore(std::optional<Checkpoint> start) {
    if (start) {
      learner_.states(StateGroup::Lasting).restore(start->states);
      history_ = std::move(start->history);
      best_ = std::move(start->best);
    }
    learner_.shareStates();
    std::string history = toJson(history_);
    ranks_.share(history);
    history_ = parseHistory(history);
    history_.criterion = recipe_.bestBy;
    history_.firstCandidate =
        static_cast<size_t>(recipe_.bestAfter * static_cast<double>(recipe_.epochs));
    if (start)
      progress_.say(std::ssize(history_.finished) < recipe_.epochs ? "resuming after " + lastStep()
                                                                   : "every epoch is done already");
  }

  Outcome run() {
    stopwatch_.lap();
    while (std::ssize(history_.finished) < recipe_.epochs) {
      batches_.start(planTraining(draw(stepsPerEpoch_ * recipe_.batch, recipe_.augmentation),
                                  course_.layout, history_.current.steps));
      while (history_.current.steps < stepsPerEpoch_)
        step();
      finishEpoch();
    }
    return conclude();
  }

private:
  std::vector<Draw> draw(size_t most, const Augmentation& augmentation) const {
    return drawEpoch(batches_.data(), course_.splits.train, most, augmentation, recipe_.seed,
                     history_.finished.size());
  }

  int64_t stepsDone() const {
    return std::ssize(history_.finished) * stepsPerEpoch_ + history_.current.steps;
  }

  std::string describeStep(int64_t index) const {
    return fmt::format("step {} of epoch {}", index % stepsPerEpoch_ + 1,
                       index / stepsPerEpoch_ + 1);
  }
  std::string lastStep() const { return describeStep(stepsDone() - 1); }

  void step() {
    Epoch& epoch = history_.current;
    const Tally tally = learner_.accumulate(batches_, recipe_.seed, stepsDone(), course_.sheet);
    if (!std::isfinite(tally.loss()))
      throw Divergence("the loss is not finite at " + describeStep(stepsDone()));
    epoch.learningRate = recipe_.schedule.rateAt(stepsDone(), recipe_.epochs * stepsPerEpoch_);
    learner_.update(epoch.learningRate, stepsDone());
    epoch.training += tally;
    ++epoch.steps;
    epoch.seconds += stopwatch_.lap();
    progress_.showStep(history_);
    stopIfAsked();
    if (!saver_)
      return;
    saver_->poll();
    if (epoch.steps < stepsPerEpoch_ && sinceSaved_.seconds() >= course_.checkpointSeconds)
      save(checkedStates());
  }

  Score evaluate(const std::vector<size_t>& samples) {
    batches_.start(planEvaluation(samples, course_.layout));
    return learner_.evaluate(batches_, Interruption::requested);
  }

  /// Gives the weights that this epoch would ship, and their score. Training is not disturbed.
  std::pair<Safetensors, Score> validate() {
    const States shipped = learner_.states(StateGroup::Shipped);
    const Safetensors trained = shipped.snapshot();
    if (!learner_.canEstimateNorms())
      return {trained, evaluate(course_.splits.validation)};
    const size_t size = course_.layout.size;
    batches_.start(planTraining(
        draw(recipe_.normBatches * size, {.balance = recipe_.augmentation.balance}), {size}));
    learner_.estimateNorms(batches_, Interruption::requested);
    std::pair result{shipped.snapshot(), evaluate(course_.splits.validation)};
    shipped.restore(trained);
    return result;
  }

  void finishEpoch() {
    auto [weights, score] = validate();
    stopIfAsked();
    Epoch epoch = std::exchange(history_.current, {});
    epoch.validation = score.total();
    epoch.validationLoss = score.loss();
    epoch.validationF1 = score.macro().f1;
    history_.finished.push_back(epoch);
    if (saver_) {
      Safetensors states = checkedStates();
      if (history_.best() + 1 == history_.finished.size())
        best_ = std::move(weights);
      history_.finished.back().seconds += stopwatch_.lap();
      save(std::move(states));
    }
    progress_.showEpoch(history_);
    if (course_.sheet)
      course_.sheet->endEpoch();
  }

  Outcome conclude() {
    Safetensors last;
    if (saver_) {
      last = checkedStates();
      learner_.states(StateGroup::Shipped).restore(best_);
    }
    learner_.shareStates();
    const Splits& splits = course_.splits;
    const std::vector<size_t> tested = recipe_.scoreTest ? splits.test : std::vector<size_t>();
    const Score validation = evaluate(splits.validation);
    Outcome outcome = judge(batches_.data(), splits, validation, evaluate(tested));
    if (!saver_)
      return outcome;
    const bool isWhole = validation.total().pictures == std::ssize(splits.validation) &&
                         outcome.test.total().pictures == std::ssize(tested);
    saver_->save({history_, last, best_}, isWhole ? std::optional(outcome) : std::nullopt);
    saver_->wait();
    if (!isWhole)
      fail("interrupted before the best epoch was scored");
    progress_.showOutcome(history_, outcome);
    return outcome;
  }

  /// Every rank stops at the same step, whichever was asked.
  void stopIfAsked() {
    std::array<double, 1> requests{Interruption::requested() ? 1.0 : 0.0};
    ranks_.sum(requests);
    if (requests[0] == 0)
      return;
    if (saver_) {
      save(checkedStates());
      saver_->wait();
    }
    fail("interrupted, with a checkpoint after {}", lastStep());
  }

  Safetensors checkedStates() {
    Safetensors states = learner_.states(StateGroup::Lasting).snapshot();
    if (const auto name = findNonFinite(states))
      throw Divergence(fmt::format("'{}' is not finite after {}", *name, lastStep()));
    return states;
  }

  void save(Safetensors states) {
    saver_->save({history_, std::move(states), best_});
    sinceSaved_.lap();
  }

  const Course& course_;
  const Recipe& recipe_;
  Learner& learner_;
  Batches& batches_;
  Ranks& ranks_;
  Saver* saver_;
  int64_t stepsPerEpoch_;
  Progress progress_;
  History history_;
  Safetensors best_;
  Stopwatch stopwatch_, sinceSaved_;
};

} // namespace

Outcome train(const Course& course, Learner& learner, Batches& batches, Ranks& ranks, Saver* saver,
              std::optional<Checkpoint> start) {
  const Interruption interruption;
  Loop loop(course, learner, batches, ranks, saver);
  loop.restore(std::move(start));
  try {
    return loop.run();
  } catch (const Divergence& error) {
    if (saver)
      saver->wait();
    fail("{}; the last good checkpoint, if any, is kept. Try a lower --learning-rate, with "
         "--overwrite or another -o",
         error.what());
  } catch (const Error& error) {
    fail("{}; to go on: {}", error.what(), course.resumeCommand);
  }
}

} // namespace graft::training
