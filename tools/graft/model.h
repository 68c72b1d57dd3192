#pragma once

#include "codegen/compile.h"
#include "frontend/dims.h"
#include "runtime/files.h"
#include "runtime/loader.h"
#include "runtime/training/recipe.h"
#include "tools/graft/description.h"
#include "tools/graft/io.h"

namespace graft {

inline const std::map<std::string, DType> precisions = {
    {"fp32", DType::F32}, {"fp16", DType::F16}, {"bf16", DType::BF16}, {"int8", DType::I8}};

/// A model, and the options that say how to read it. Empty means not given.
struct ModelSource {
  std::string source;
  std::vector<std::string> dims; ///< As `parseDimSetting` takes them.
  std::string weights;
  Description description;
};

/// What a training library is made of, beside the student.
struct TrainingOptions {
  std::string recipe;
  std::vector<training::Setting> settings;
  ModelSource teacher{.description = {.prefix = "--teacher-"}};
  std::string teacherSize;

  bool hasTeacher() const { return !teacher.source.empty(); }
};

/// MODEL, and the options that say how to compile it.
struct ModelOptions : ModelSource {
  std::string mode;
  TrainingOptions training;
  std::string name;
  std::string target;
  std::string cudaArchitecture;
  std::string precision; ///< A key of `precisions`.
  std::vector<std::string> calibration;
  std::vector<std::string> disabledFusions;

  bool isInt8() const { return precision == "int8"; }
  bool isTraining() const { return mode == "training"; }
};

bool isBuiltin(const std::string& source);
/// A built-in without `--weights`.
bool isUntrained(const ModelSource& model);
/// A folder that `compile` wrote, if it is anything that Graft wrote.
bool isLibraryFolder(const std::string& source);

struct ModelFile {
  std::filesystem::path path;
  std::optional<std::string> text; ///< Of text IR. Without it, the file is ONNX.
};

/// The file of a model that is not a built-in. A run's is its `model.onnx`.
ModelFile openModelFile(const ModelSource& model);
Module parseTextModel(const ModelSource& model, const std::string& text);

/// With `--mode training`, its training module. With several batch sizes, an entry for each.
Module loadModel(const ModelOptions& options);
/// Refuses a bad name or target, so call it before any slow work.
CompileOptions compileOptions(const ModelOptions& options);
/// The same, for a library that this process will load.
CompileOptions optionsToRunHere(const ModelOptions& options);
/// Compiles without what only a user's copy needs, such as CUDA's self-check, and loads the result.
LoadedLibrary compileAndLoad(Module module, const CompileOptions& options);

/// Refuses options that cannot apply to a compiled library.
void checkNothingToCompile(const ModelOptions& options);
/// The folder that MODEL names, or else `scratch` with the model compiled into it.
std::filesystem::path libraryFolder(const ModelOptions& options, const TemporaryFolder& scratch,
                                    decltype(compile)& compileModel);

} // namespace graft
