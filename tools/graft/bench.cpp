#include "tools/graft/bench.h"

#include "runtime/error.h"
#include "tools/graft/batches.h"
#include "tools/graft/bench_program.h"
#include "tools/graft/inputs.h"
#include "tools/graft/peak.h"
#include "tools/graft/runner.h"
#include "tools/graft/timing.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

namespace graft {
namespace {

using Json = nlohmann::ordered_json;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

double number(const Json& object, const char* key) { return object.at(key).get<double>(); }
std::string text(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

void addSharesOfPeak(Json& profile, double totalMilliseconds, double peak) {
  const auto addShare = [&](Json& work, double milliseconds) {
    work["share_of_peak"] = ratio(number(work, "multiply_adds") / peak * 1e3, milliseconds);
  };
  profile["peak_multiply_adds_per_second"] = peak;
  addShare(profile, totalMilliseconds);
  for (Json& kernel : profile.at("kernels"))
    addShare(kernel, number(kernel, "median_ms"));
}

/// One entry, with random inputs and room for its outputs.
struct PreparedCall {
  PreparedCall(const Manifest& manifest, std::string_view name, int64_t count = 0)
      : index(findEntry(manifest, name)),
        entry(index == anyCountEntry(manifest) ? batchEntry(manifest, count)
                                               : manifest.entries[index]) {
    // An integer may be an index, and only zero is sure to be in range.
    for (const Array& input : randomInputs(signatureOf(entry), 0))
      if (isFloat(input.dtype()))
        buffers.emplace_back(input.bytes().begin(), input.bytes().end());
      else
        buffers.emplace_back(input.bytes().size());
    for (const Manifest::Tensor& output : entry.outputs)
      buffers.emplace_back(output.bytes);
    for (std::vector<std::byte>& buffer : buffers)
      arguments.push_back(buffer.data());
  }

  size_t index;
  Manifest::Entry entry;
  std::vector<std::vector<std::byte>> buffers;
  std::vector<void*> arguments;
};

/// Times one entry of a library or, by default for a training library, a whole step.
class Benchmark {
public:
  Benchmark(const LoadedLibrary& library, const BenchCommand& command)
      : manifest_(library.manifest()), context_(library, command.threads),
        seconds_(command.seconds), count_(command.count) {
    calls_.emplace_back(manifest_, command.entry, count_);
    if (command.entry.empty() &&
        std::ranges::count(manifest_.states, sampleCountState, &Manifest::Tensor::name) > 0)
      calls_.emplace_back(manifest_, "apply");
  }

  Json latency() {
    const std::vector<double> times = timeCalls(seconds_, [&] { run(); });
    Json result = {{"name", manifest_.name},
                   {"entry", calls_.size() > 1 ? "gradients+apply" : calls_.front().entry.name},
                   {"target", manifest_.target},
                   {"variant", context_.variant()},
                   {"threads", context_.threads()},
                   {"runs", times.size()},
                   {"median_ms", quantile(times, 0.5)},
                   {"min_ms", quantile(times, 0)},
                   {"p99_ms", quantile(times, 0.99)}};
    if (!manifest_.batchSizes.empty())
      result["batch"] = count_ > 0 ? count_ : manifest_.batchSizes.at(calls_.front().index);
    return result;
  }

  Json profile() {
    const std::vector<double> medians = kernelMedians();
    const double total = std::reduce(medians.begin(), medians.end());
    Json kernels = Json::array();
    int64_t multiplyAdds = 0;
    for (const Manifest::Kernel& kernel : allKernels()) {
      const double median = medians[kernels.size()];
      kernels.push_back({{"summary", kernel.summary},
                         {"median_ms", median},
                         {"share_of_time", ratio(median, total)},
                         {"multiply_adds", kernel.multiplyAdds},
                         {"fusions", kernel.fusions},
                         {"sources", kernel.sources}});
      multiplyAdds += kernel.multiplyAdds;
    }
    Json result = {{"multiply_adds", multiplyAdds}, {"kernels", kernels}};
    // Only a processor's peak is measured.
    if (manifest_.architecture != Manifest::cuda)
      addSharesOfPeak(result, total, measurePeakMultiplyAdds() * context_.threads());
    return result;
  }

private:
  void run() {
    for (const PreparedCall& call : calls_)
      if (count_ > 0)
        context_.runBatch(count_, call.arguments);
      else
        context_.run(call.index, call.arguments);
  }

  std::vector<Manifest::Kernel> allKernels() const {
    std::vector<Manifest::Kernel> kernels;
    for (const PreparedCall& call : calls_)
      kernels.insert(kernels.end(), call.entry.kernels.begin(), call.entry.kernels.end());
    return kernels;
  }

  /// In milliseconds.
  std::vector<double> kernelMedians() {
    std::vector<std::vector<double>> times(allKernels().size());
    repeatFor(seconds_, [&] {
      auto ofKernel = times.begin();
      for (const PreparedCall& call : calls_) {
        const std::vector<uint64_t> nanoseconds = context_.profile(call.index, call.arguments);
        for (const Manifest::Kernel& kernel : call.entry.kernels) {
          const auto own = std::span(nanoseconds).subspan(kernel.firstStep, kernel.stepCount);
          (ofKernel++)->push_back(std::accumulate(own.begin(), own.end(), 0.0) / 1e6);
        }
      }
    });
    std::vector<double> medians(times.size());
    std::ranges::transform(times, medians.begin(),
                           [](const std::vector<double>& own) { return quantile(own, 0.5); });
    return medians;
  }

  const Manifest& manifest_;
  LoadedContext context_;
  double seconds_;
  int64_t count_;
  std::list<PreparedCall> calls_;
};

/// The first name, by its end, which is where an exporter's paths differ.
std::string shorten(const std::vector<std::string>& sources) {
  constexpr size_t longest = 44;
  if (sources.empty())
    return "";
  const std::string& first = sources.front();
  return (first.size() > longest ? "..." + first.substr(first.size() - longest + 3) : first) +
         (sources.size() > 1 ? fmt::format(" and {} more", sources.size() - 1) : "");
}

std::string shareOfPeak(const Json& work) {
  return work.contains("share_of_peak")
             ? fmt::format("{:.0f}%", number(work, "share_of_peak") * 100)
             : "-";
}

void printProfile(const Json& profile) {
  size_t width = 6;
  for (const Json& kernel : profile.at("kernels"))
    width = std::max(width, text(kernel, "summary").size());
  print(fmt::format("{:>9} {:>6} {:>11} {:>7}  {:{}}  {}\n", "median us", "share", "M mult-adds",
                    "of peak", "kernel", width, "source nodes"));
  for (const Json& kernel : profile.at("kernels"))
    print(fmt::format("{:9.1f} {:5.1f}% {:11.2f} {:>7}  {:{}}  {}\n",
                      number(kernel, "median_ms") * 1e3, number(kernel, "share_of_time") * 100,
                      number(kernel, "multiply_adds") / 1e6, shareOfPeak(kernel),
                      text(kernel, "summary"), width, shorten(kernel.at("sources"))));
  const std::string closing =
      profile.contains("share_of_peak")
          ? fmt::format(", at {} of the measured peak of {:.0f} G a second", shareOfPeak(profile),
                        number(profile, "peak_multiply_adds_per_second") / 1e9)
          : "; each was launched alone, so its time includes a launch";
  print(fmt::format("{} kernels do {:.1f} M multiply-adds{}\n", profile.at("kernels").size(),
                    number(profile, "multiply_adds") / 1e6, closing));
}

void printLatency(const Json& result) {
  const std::string manner = text(result, "target") == Manifest::cuda
                                 ? "with copies to and from the GPU"
                                 : fmt::format("{} {}", number(result, "threads"),
                                               result.at("threads") == 1 ? "thread" : "threads");
  const std::string batch =
      result.contains("batch") ? fmt::format(", batch {}", number(result, "batch")) : "";
  print(fmt::format("{}: median {:.3f} ms, minimum {:.3f} ms, p99 {:.3f} ms ({} runs, {}, {})\n",
                    text(result, "name") + batch, number(result, "median_ms"),
                    number(result, "min_ms"), number(result, "p99_ms"), number(result, "runs"),
                    text(result, "variant"), manner));
}

/// `--count` means the call that takes any count, which has no kernels of its own to profile.
BenchCommand withCountChecked(BenchCommand command, const Manifest& manifest) {
  if (command.count == 0 && (manifest.batchSizes.empty() || command.entry != BatchSizes::call))
    return command;
  if (manifest.batchSizes.empty())
    fail("--count needs a library with several batch sizes, as from --dim batch=1,8,32");
  if (command.count == 0 || command.profile ||
      (!command.entry.empty() && command.entry != BatchSizes::call))
    fail("'{}' is timed with --count N, and without --profile or another --entry",
         BatchSizes::call);
  command.entry = BatchSizes::call;
  return command;
}

Json timeOtherSizes(const LoadedLibrary& library, BenchCommand command) {
  Json others = Json::array();
  for (const Manifest::Entry& entry : std::span(library.manifest().entries).subspan(1)) {
    command.entry = entry.name;
    others.push_back(Benchmark(library, command).latency());
  }
  return others;
}

} // namespace

Json timeEntry(const LoadedLibrary& library, const BenchCommand& command) {
  Benchmark benchmark(library, command);
  Json result = benchmark.latency();
  if (command.profile)
    result.update(benchmark.profile());
  return result;
}

void execute(const BenchCommand& given) {
  const TemporaryFolder scratch;
  const std::filesystem::path folder = libraryFolder(given.model, scratch, compile);
  const Manifest manifest = loadManifest(folder);
  if (!given.output.empty() ||
      (manifest.architecture != Manifest::cuda && !isForThisProcessor(manifest)))
    return writeBenchProgram(manifest, folder, given);
  const LoadedLibrary library(folder);
  const BenchCommand command = withCountChecked(given, library.manifest());
  Json result = timeEntry(library, command);
  if (command.entry.empty() && !library.manifest().batchSizes.empty())
    result["other_batches"] = timeOtherSizes(library, command);
  if (command.json) {
    print(result.dump(2) + "\n");
    return;
  }
  if (command.profile)
    printProfile(result);
  printLatency(result);
  std::ranges::for_each(result.value("other_batches", Json::array()), printLatency);
}

} // namespace graft
