#include "runtime/training/progress.h"

#include <fmt/format.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace graft::training {
namespace {

constexpr double terminalSeconds = 0.2, logSeconds = 30;
constexpr const char* eraseLine = "\r\033[K";

bool isCapableTerminal() {
  const char* kind = std::getenv("TERM");
  // Open MPI gives each rank a terminal of its own, even where its output goes to a file.
  return isatty(STDOUT_FILENO) == 1 && kind && std::string_view(kind) != "dumb" &&
         !std::getenv("OMPI_COMM_WORLD_SIZE");
}

/// A line that wraps could not be erased.
size_t usableColumns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

std::string clockTime(double seconds) {
  const int64_t whole = std::lround(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string outOf(int64_t number, int64_t total) {
  return fmt::format("{:{}}/{}", number, fmt::formatted_size("{}", total), total);
}

} // namespace

std::string percentage(double fraction) {
  return std::isnan(fraction) ? "-" : fmt::format("{:.1f}%", fraction * 100);
}

Progress::Progress(int64_t epochs, int64_t stepsPerEpoch, bool silent)
    : epochs_(epochs), stepsPerEpoch_(stepsPerEpoch), silent_(silent),
      onTerminal_(isCapableTerminal()) {}

Progress::~Progress() { write(""); }

void Progress::showStep(const History& history) {
  if (hasShown_ && sinceShown_.seconds() < (onTerminal_ ? terminalSeconds : logSeconds))
    return;
  const std::string line = describe(history.current, history.finished.size() + 1, true) + "  " +
                           pace(history.current, history);
  write(onTerminal_ ? line.substr(0, usableColumns()) : line + "\n");
  sinceShown_.lap();
  hasShown_ = true;
}

void Progress::showEpoch(const History& history) {
  const Epoch& epoch = history.finished.back();
  const bool isBest =
      history.best() + 1 == history.finished.size() && history.best() >= history.firstCandidate;
  const std::string f1 = history.criterion == Criterion::MacroF1
                             ? fmt::format("  F1 {:>6}", percentage(epoch.validationF1))
                             : "";
  say(fmt::format("{}  validation {:>6}{}{} {}", describe(epoch, history.finished.size(), false),
                  percentage(epoch.validation.accuracy()), f1, isBest ? '*' : ' ',
                  pace(epoch, history)));
  sinceShown_.lap();
}

void Progress::showOutcome(const History& history, const Outcome& outcome) {
  const Epoch& best = history.finished[history.best()];
  const Score& test = outcome.test;
  const auto scores = [&](const char* side, Score::Count count, double f1) -> std::string {
    if (count.pictures == 0)
      return "";
    return fmt::format("; {} accuracy {} and {} F1 {} on {} pictures", side,
                       percentage(count.accuracy()), test.multiLabel ? "mean" : "macro",
                       percentage(f1), count.pictures);
  };
  say(fmt::format("kept epoch {}{}{}", history.best() + 1,
                  scores("validation", best.validation, best.validationF1),
                  scores("test", test.total(), test.macro().f1)));
  if (!outcome.tooSmall.empty())
    say(fmt::format("too small to split, so not fully scored: {}; add pictures of them",
                    fmt::join(outcome.tooSmall, ", ")));
  if (!outcome.neverPredicted.empty())
    say(fmt::format("never predicted: {}; add pictures of them, train for longer or raise "
                    "augmentation.balance",
                    fmt::join(outcome.neverPredicted, ", ")));
}

void Progress::say(const std::string& line) { write(line + "\n"); }

std::string Progress::describe(const Epoch& epoch, size_t number, bool withStep) const {
  return fmt::format("epoch {}{}  loss {:.4f}  accuracy {:>6}",
                     outOf(static_cast<int64_t>(number), epochs_),
                     withStep ? " step " + outOf(epoch.steps, stepsPerEpoch_) : "",
                     epoch.training.loss(), percentage(epoch.training.accuracy()));
}

std::string Progress::pace(const Epoch& epoch, const History& history) const {
  // The last whole epoch includes its validation.
  const Epoch& guide = history.finished.empty() ? epoch : history.finished.back();
  const int64_t stepsLeft =
      (epochs_ - std::ssize(history.finished)) * stepsPerEpoch_ - history.current.steps;
  return fmt::format("{:.0f} pictures/s  {} left", epoch.training.pictures / epoch.seconds,
                     clockTime(guide.seconds * stepsLeft / guide.steps));
}

void Progress::write(const std::string& text) const {
  if (silent_)
    return;
  std::fputs(((onTerminal_ ? eraseLine : "") + text).c_str(), stdout);
  std::fflush(stdout);
}

} // namespace graft::training
