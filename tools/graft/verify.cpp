#include "runtime/error.h"
#include "tools/graft/batches.h"
#include "tools/graft/commands.h"
#include "tools/graft/diagnosis.h"
#include "tools/graft/inputs.h"
#include "tools/graft/runner.h"

#include <algorithm>
#include <numeric>

namespace graft {
namespace {

/// The interpreter cannot run `gradient` ops.
Module loadDifferentiated(const ModelOptions& options) {
  Module module = loadModel(options);
  runPass("autodiff", module);
  return module;
}

class Verification {
public:
  explicit Verification(const VerifyCommand& command)
      : command_(command), options_(compileOptions(command.model)),
        tolerance_(command.tolerance.value_or(defaultTolerance(options_.precision))),
        module_(loadDifferentiated(command.model)), batches_(batchSizesOf(module_)),
        calls_(randomCalls(module_, 0)) {
    if (batches_) {
      shareOutSamples(*batches_);
      return;
    }
    for (Call& call : calls_)
      if (call.entry == 0)
        call.inputs = readInputs(signatureOf(module_.main()), command.inputs, call.inputs);
  }

  void run() {
    std::vector<Session> sessions = {{1, calls_}, {command_.threads, calls_}};
    // Where they can, the other inputs go first, to leave their traces in the workspace.
    const Calls others = randomCalls(module_, 1);
    if (writesState(module_))
      sessions.push_back({1, others});
    else
      sessions[1].calls.insert(sessions[1].calls.begin(), others.begin(), others.end());
    const TemporaryFolder folder;
    const Runner runner = compileInto(folder, module_);
    // First, since the reference names the node that an index is out of range for.
    const Results expected = interpretCalls(module_, calls_);
    const std::vector<Results> results = runner.run(sessions);
    if (!command_.tolerance && findMismatch(results[0], expected, tolerance_))
      tolerance_ = std::max(tolerance_, toleranceForLevels(module_, calls_));
    const Results& actual = results[0];
    const Results repeated(results[1].end() - std::ssize(calls_), results[1].end());
    const Results ofOthers(results.back().begin(), results.back().begin() + std::ssize(others));
    requireFinite(actual, expected);
    requireClose(actual, expected);
    requireRepeatable(actual, repeated);
    if (batches_)
      requireAnyCountAgrees(runner, *batches_);
    warnIfConstant(actual, ofOthers);
    for (size_t call = 0; call < expected.size(); ++call)
      for (size_t output = 0; output < expected[call].size(); ++output)
        print(fmt::format("{} matches the reference on {}: relative error {:.2g}\n",
                          describe(module_, calls_, {call, output}), options_.target,
                          relativeError(actual[call][output], expected[call][output])));
    if (batches_)
      print(fmt::format("'{}' gives each of {} samples what it gets alone\n", BatchSizes::call,
                        countSamples(samples_, batches_->sampleBytes)));
  }

private:
  /// Every entry gets the first of a number of samples that takes them all.
  void shareOutSamples(const BatchSizes& batches) {
    const Ints& bytes = batches.sampleBytes;
    const Signature one = signatureOf(entryAt(module_, batches.entryOfOne()).graph);
    const int64_t total = std::reduce(batches.sizes.begin(), batches.sizes.end());
    const Arrays& random = calls_[batches.largestFirst().front()].inputs;
    const Arrays given = readInputs(one, command_.inputs, random, bytes);
    samples_ = takeSamples(given, bytes, 0, std::max(total, countSamples(given, bytes)));
    for (Call& call : calls_)
      call.inputs = takeSamples(samples_, bytes, 0, batches.sizes[call.entry]);
  }

  Runner compileInto(const TemporaryFolder& folder, const Module& module) const {
    compileForRunner(module, folder.path(), options_);
    return {folder.path(), command_.emulator};
  }

  void requireAnyCountAgrees(const Runner& runner, const BatchSizes& batches) const {
    const Call whole{anyCountEntry(runner.manifest()), samples_};
    const int64_t count = countSamples(samples_, batches.sampleBytes);
    Calls singles;
    for (int64_t sample = 0; sample < count; ++sample)
      singles.push_back(
          {batches.entryOfOne(), takeSamples(samples_, batches.sampleBytes, sample, 1)});
    const std::vector<Results> results =
        runner.run({{1, {whole}}, {command_.threads, {whole}}, {1, singles}});
    if (results[0] != results[1])
      fail("'{}' is not the same bytes in a second context; this is a bug in Graft",
           BatchSizes::call);
    for (size_t output = 0; output < results[0][0].size(); ++output) {
      const Array& together = results[0][0][output];
      std::vector<std::byte> alone;
      for (const Arrays& outputs : results[2])
        std::ranges::copy(outputs[output].bytes(), std::back_inserter(alone));
      // Each of the two may be a tolerance from the truth.
      if (const double error = relativeError(together, {together.dtype(), together.shape(), alone});
          error > 2 * tolerance_)
        fail("output '{}' of '{}' differs by {:.2g} from what its {} samples give alone",
             runner.manifest().entries[0].outputs[output].name, BatchSizes::call, error, count);
    }
  }

  void requireFinite(const Results& actual, const Results& expected) const {
    const auto place = findOutput(
        actual, expected, [](const Array&, const Array& wanted) { return !isFinite(wanted); });
    if (place)
      fail("{} is not finite, even in the reference: a NaN or an infinity first appears in {}; "
           "check the weights, or give realistic values with --input",
           describe(module_, calls_, *place), findNonFiniteOrigin(module_, calls_, *place));
  }

  void requireClose(const Results& actual, const Results& expected) const {
    const auto place = findMismatch(actual, expected, tolerance_);
    if (!place)
      return;
    const Array& got = actual[place->call][place->output];
    const std::string problem =
        isFinite(got)
            ? fmt::format("differs from the reference by {:.2g}, which is over the tolerance of {}",
                          relativeError(got, expected[place->call][place->output]), tolerance_)
            : "is not finite, though the reference is";
    const Compiled compiled = [&](const Module& module, const Calls& calls) {
      const TemporaryFolder folder;
      return compileInto(folder, module).run({{1, calls}}).front();
    };
    fail("{} {}; the first tensor that parts is {}", describe(module_, calls_, *place), problem,
         findFirstMismatch(module_, calls_, *place, tolerance_, compiled));
  }

  void requireRepeatable(const Results& single, const Results& threaded) const {
    if (const auto place = findOutput(threaded, single, std::not_equal_to<>()))
      fail("{} is not the same bytes in a second context, with {} threads and unaligned buffers; "
           "this is a bug in Graft",
           describe(module_, calls_, *place), command_.threads);
  }

  void warnIfConstant(const Results& actual, const Results& onOtherInputs) const {
    const bool hasInputs =
        std::ranges::any_of(calls_, [](const Call& call) { return !call.inputs.empty(); });
    if (hasInputs &&
        !findMismatch(onOtherInputs, actual,
                      command_.tolerance.value_or(defaultTolerance(options_.precision))))
      report("warning", "the outputs do not depend on the input, so this comparison shows little; "
                        "untrained weights often cause that");
  }

  const VerifyCommand& command_;
  CompileOptions options_;
  double tolerance_;
  Module module_;
  std::optional<BatchSizes> batches_;
  Calls calls_;
  Arrays samples_; ///< For the call that takes any count.
};

} // namespace

void execute(const VerifyCommand& command) { Verification(command).run(); }

} // namespace graft
