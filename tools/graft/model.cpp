#include "tools/graft/model.h"

#include "codegen/link/link.h"
#include "codegen/link/nvcc.h"
#include "compiler/text.h"
#include "frontend/onnx/import.h"
#include "frontend/weights.h"
#include "models/builtin.h"
#include "runtime/error.h"
#include "runtime/foreign_files.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/batches.h"
#include "tools/graft/calibration.h"
#include "tools/graft/trained_models.h"
#include "tools/graft/training_models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace graft {
namespace {

namespace fs = std::filesystem;

fs::file_type fileType(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type();
}

std::string nameOf(const ModelSource& model) {
  return model.source == "-" ? "<stdin>" : model.source;
}

Module loadFile(const ModelSource& model) {
  const ModelFile file = openModelFile(model);
  if (!file.text) {
    Dims dims = parseDims(model.dims);
    // Whoever trained a run never chose to leave its batch open, and needs no note on that.
    if (training::runOf(model.source) || isTrainedModel(model.source))
      dims.emplace("batch", 1);
    return importOnnx(file.path, dims, note);
  }
  if (!model.dims.empty())
    fail("--dim is for built-ins and ONNX files; the shapes in {} are fixed", nameOf(model));
  return parseTextModel(model, *file.text);
}

/// With the labels and preprocessing that the options give.
Module loadDescribed(const ModelOptions& source) {
  ClassifierModel model = loadClassifier(source, {});
  // Calibrating needs only the preprocessing.
  if (source.calibration.empty() || !model.labels.empty())
    model.described(source);
  model.record();
  return model.module;
}

Module loadForInference(const ModelOptions& options) {
  if (!options.description.isEmpty())
    return loadDescribed(options);
  Module module = isBuiltin(options.source) ? buildBuiltin(options.source, parseDims(options.dims))
                                            : loadFile(options);
  if (!options.weights.empty())
    loadWeights(module, options.weights);
  return module;
}

std::string defaultName(const std::string& source) {
  std::string name = fs::path(source == "-" ? "model" : source).stem();
  if (training::isRun(source))
    name = fs::canonical(source).filename();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  try {
    checkLibraryName(name);
    return name;
  } catch (const Error&) {
    constexpr size_t longest = 48;
    return "model_" + name.substr(0, longest);
  }
}

} // namespace

bool isBuiltin(const std::string& source) { return namesBuiltin(source); }

bool isUntrained(const ModelSource& model) {
  return isBuiltin(model.source) && model.weights.empty();
}

bool isLibraryFolder(const std::string& source) {
  return fileType(source) == fs::file_type::directory && !training::isRun(source);
}

ModelFile openModelFile(const ModelSource& model) {
  const bool piped = model.source == "-";
  ModelFile file{piped ? "/dev/stdin" : model.source};
  if (fileType(file.path) == fs::file_type::not_found)
    fail("{}: no such file; MODEL is an .onnx file, a .graft file, a run's folder or one of {}",
         model.source, listModelNames());
  if (isLibraryFolder(file.path))
    fail("{} is a folder, but not a training run's; give the model's file", model.source);
  if (training::isRun(model.source)) {
    file.path = training::modelOfRun(model.source);
    if (!training::isFinished(model.source))
      note(fmt::format("the run {} has not ended; this is its best epoch so far", model.source));
  }

  if (file.path.extension() != ".onnx") {
    file.text = readStream(file.path);
    constexpr char onnxVersionTag = 0x08; // The first field of every ONNX file.
    if (file.text->starts_with(onnxVersionTag) && !piped)
      file.text.reset();
  }
  if (!file.text && !model.weights.empty())
    fail("--weights is for built-ins and text IR; {} holds its own", model.source);
  return file;
}

Module parseTextModel(const ModelSource& model, const std::string& text) {
  if (text.contains('\0') || isKnownKindOfFile(text))
    fail("{} {}", nameOf(model), describeWrongFile(text, WantedFile::Model));
  return parseModule(text, nameOf(model));
}

Module loadModel(const ModelOptions& options) {
  if (options.isTraining())
    return loadTrainingModule(options);
  if (const TrainingOptions& given = options.training;
      given.hasTeacher() || !given.recipe.empty() || !given.settings.empty())
    fail("--teacher, --recipe and the options that change a recipe need --mode training");
  if (isUntrained(options))
    note(fmt::format("{} has untrained, seeded weights, so its results mean nothing; "
                     "--weights FILE.safetensors gives it trained ones{}",
                     options.source,
                     training::isRun(options.source)
                         ? fmt::format(", and ./{} is the run of that name", options.source)
                         : ""));
  return withPrecision(loadEachBatchSize(options, loadForInference), options);
}

CompileOptions compileOptions(const ModelOptions& options) {
  CompileOptions result;
  result.name = options.name.empty() ? defaultName(options.source) : options.name;
  checkLibraryName(result.name);
  if (!options.target.empty())
    result.target = options.target;
  const bool isCuda = parseTarget(result.target).architecture == Architecture::Cuda;
  if (!options.cudaArchitecture.empty()) {
    if (!isCuda)
      fail("--cuda-arch {} needs --target cuda", options.cudaArchitecture);
    parseGpu(options.cudaArchitecture);
    result.cudaArchitecture = options.cudaArchitecture;
  }
  // The model itself says what is in int8.
  if (!options.precision.empty() && !options.isInt8())
    result.precision = precisions.at(options.precision);
  result.disabledFusions = {options.disabledFusions.begin(), options.disabledFusions.end()};
  return result;
}

CompileOptions optionsToRunHere(const ModelOptions& options) {
  CompileOptions result = compileOptions(options);
  result.name = "model";
  const Architecture architecture = parseTarget(result.target).architecture;
  if (architecture == Architecture::Cuda && !findNvcc())
    fail("--target cuda needs the CUDA toolkit's nvcc here, on the PATH or named in NVCC");
  if (architecture != Architecture::Cuda && architecture != parseTarget("host").architecture)
    fail("--target {} cannot run on this machine; give that to 'graft compile'", result.target);
  return result;
}

LoadedLibrary compileAndLoad(Module module, const CompileOptions& options) {
  const TemporaryFolder folder;
  LibraryImage image = compileToImage(std::move(module), options);
  writeLibrary(std::move(image), folder.path());
  return LoadedLibrary(folder.path());
}

void checkNothingToCompile(const ModelOptions& options) {
  if (!options.dims.empty() || !options.weights.empty() || !options.target.empty() ||
      !options.cudaArchitecture.empty() || !options.precision.empty() ||
      !options.calibration.empty() || !options.disabledFusions.empty() || !options.mode.empty() ||
      !options.description.isEmpty())
    fail("{} is a folder, already compiled; give --dim, --weights, --target, --cuda-arch, "
         "--precision, --no-fuse, --mode, --labels and the like to 'graft compile'",
         options.source);
}

fs::path libraryFolder(const ModelOptions& options, const TemporaryFolder& scratch,
                       decltype(compile)& compileModel) {
  if (!isLibraryFolder(options.source)) {
    const CompileOptions settings = compileOptions(options);
    compileModel(loadModel(options), scratch.path(), settings);
    return scratch.path();
  }
  checkNothingToCompile(options);
  return options.source;
}

} // namespace graft
