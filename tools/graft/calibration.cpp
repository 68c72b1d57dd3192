#include "tools/graft/calibration.h"

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/picture.h"
#include "runtime/training/data/text.h"
#include "runtime/training/progress.h"
#include "runtime/training/ranks.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/batches.h"
#include "tools/graft/classifier_model.h"
#include "tools/graft/inputs.h"

#include <fmt/format.h>

namespace graft {
namespace {

namespace fs = std::filesystem;
using namespace training;

/// How many of the samples to use. More hardly move the ranges.
int64_t samplesToUse(int64_t available, int64_t bytesOfOne) {
  constexpr int64_t most = 256, fewest = 32, budget = 256 << 20;
  return std::min(available, std::clamp(budget / std::max<int64_t>(bytesOfOne, 1), fewest, most));
}

void quantiseAndReport(Module& module, const std::vector<Arrays>& calls, WeightForm form,
                       const std::string& data) {
  const Quantised result = quantise(module, calls, form);
  std::string text = fmt::format("{} of {} are in int8", result.layers - result.floatLayers.size(),
                                 counted(result.layers, "layer"));
  if (!result.floatLayers.empty())
    text += fmt::format("; these lose too much, and stay in fp32: {}",
                        fmt::join(result.floatLayers, ", "));
  note(text);
  text = fmt::format("on {}, the outputs differ from fp32's by {} of their spread", data,
                     percentage(result.error));
  if (result.rows > 0)
    text += fmt::format(
        ", and agree on {} of the answers",
        percentage(static_cast<double>(result.agreeing) / static_cast<double>(result.rows)));
  note(text);
}

/// Each input's axis 0 holds the samples, unless it differs in size from the first input's.
void quantiseOnArrays(const std::vector<std::string>& files, Module& module) {
  Signature signature = signatureOf(calibratedEntry(module));
  const int64_t batch =
      signature.empty() || signature[0].type.rank() == 0 ? 0 : signature[0].type.shape[0];
  Ints sampleBytes;
  for (op::Input& input : signature) {
    const bool hasSamples = batch > 0 && input.type.rank() > 0 && input.type.shape[0] == batch;
    if (hasSamples)
      input.type.shape[0] = 1;
    sampleBytes.push_back(hasSamples ? input.type.bytes() : 0);
  }
  const Arrays samples = readInputs(signature, files, {}, sampleBytes, "--calibrate");
  const int64_t held = countSamples(samples, sampleBytes);
  if (held == 0)
    fail("--calibrate {} holds no sample", files[0]);
  const int64_t used = samplesToUse(held, std::ranges::max(sampleBytes)),
                count = ceilDiv(used, batch);
  std::vector<Arrays> calls;
  calls.reserve(count);
  for (int64_t call = 0; call < count; ++call)
    calls.push_back(takeSamples(samples, sampleBytes, call * held / count, batch));
  quantiseAndReport(module, calls, WeightForm::Levels, counted(used, "calibration sample"));
}

std::vector<fs::path> trainingPicturesOf(const fs::path& run) {
  RunRecord record = readRunRecord(run);
  const std::vector<std::string>& data = record.options["--data"];
  if (std::error_code ignored; data.empty() || !fs::exists(data[0], ignored))
    fail("the pictures that {} was trained on are no longer in {}; give --calibrate IMAGES",
         run.string(), fmt::join(data, ""));
  const SplitRecord split = readRunSplit(run);
  std::vector<fs::path> pictures;
  for (const Sample& sample :
       findDataSet(data[0], Ranks::ownProcessors(), Labelling::Several).samples)
    if (const auto side = split.find(sample.content);
        side != split.end() && side->second == Side::Train)
      pictures.push_back(sample.file);
  if (pictures.empty())
    fail("{} no longer holds the pictures that {} was trained on; give --calibrate IMAGES", data[0],
         run.string());
  return pictures;
}

Preprocessing preprocessingOf(ModelOptions options, const Module& module) {
  if (const auto recorded = recordedClassifier(module.metadata, options.source))
    return recorded->preprocessing;
  if (options.description.isEmpty() && !isUntrained(options))
    askForPreprocessing(options.description, options.source);
  std::erase_if(options.dims,
                [](const std::string& dim) { return parseDimSetting(dim).sizes.size() > 1; });
  const std::optional<Preprocessing> given = loadClassifier(options, {.batch = 1}).preprocessing;
  if (!given)
    askForPreprocessing(options.description, options.source);
  return *given;
}

} // namespace

void quantiseOn(std::vector<fs::path> pictures, const Preprocessing& preprocessing, Module& module,
                WeightForm form) {
  const Signature signature = signatureOf(calibratedEntry(module));
  const Shape shape = signature.size() == 1 ? signature[0].type.shape : Shape{};
  if (shape.size() != 4 ||
      !signature[0].type.matches(
          {DType::F32, {shape[0], 3, preprocessing.height, preprocessing.width}}))
    fail("the model does not take one batch of {}x{} pictures; give --calibrate FILE.npy",
         preprocessing.height, preprocessing.width);
  const size_t values = valueCount(preprocessing), batch = shape[0];
  const auto used =
      static_cast<size_t>(samplesToUse(std::ssize(pictures), signature[0].type.bytes() / shape[0]));
  std::vector<Arrays> calls((used + batch - 1) / batch);
  inParallel(calls.size(), Ranks::ownProcessors(), [&](size_t call) {
    std::vector<float> image(batch * values);
    for (size_t row = 0; row < batch; ++row)
      loadInput(pictures[(call * batch + row) % used * pictures.size() / used], preprocessing,
                std::span(image).subspan(row * values, values));
    const auto bytes = std::as_bytes(std::span(image));
    calls[call] = {{DType::F32, shape, {bytes.begin(), bytes.end()}}};
  });
  quantiseAndReport(module, calls, form, counted(used, "calibration picture"));
}

Module withPrecision(Module module, const ModelOptions& options) {
  const std::vector<std::string>& data = options.calibration;
  if (!options.isInt8() && !data.empty())
    fail("--calibrate needs --precision int8");
  if (isQuantised(module) && !data.empty())
    fail("{} is quantised already; leave out --calibrate", options.source);
  if (!options.isInt8() || isQuantised(module))
    return module;
  const auto isArray = [](const std::string& file) { return lowerCase(file).ends_with(".npy"); };
  if (std::ranges::any_of(data, isArray)) {
    quantiseOnArrays(data, module);
    return module;
  }
  const std::optional<fs::path> run =
      isBuiltin(options.source) ? std::nullopt : runOf(options.source);
  if (data.empty() && !run)
    fail("--precision int8 needs realistic inputs for {}; give --calibrate with a folder of "
         "pictures or an .npy file of samples",
         options.source);
  std::vector<fs::path> pictures =
      data.empty() ? trainingPicturesOf(*run) : std::vector<fs::path>{};
  for (const std::string& source : data)
    std::ranges::copy(listPictures(source), std::back_inserter(pictures));
  quantiseOn(std::move(pictures), preprocessingOf(options, module), module);
  return module;
}

} // namespace graft
