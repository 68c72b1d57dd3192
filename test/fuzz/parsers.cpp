#include "test/fuzz/parsers.h"

#include "codegen/target.h"
#include "compiler/batch_sizes.h"
#include "compiler/text.h"
#include "frontend/onnx/import.h"
#include "models/builtin_options.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/manifest.h"
#include "runtime/safetensors.h"
#include "runtime/training/data/label_table.h"
#include "runtime/training/history.h"
#include "runtime/training/run_record.h"
#include "tools/graft/description.h"
#include "tools/graft/npy.h"

#include <algorithm>

namespace graft::fuzz {
namespace {

using namespace training;

/// Beside it lies a file of external weights, as the seeds name it.
std::filesystem::path asFile(const std::string& bytes) {
  static const TemporaryFolder folder;
  if (!std::filesystem::exists(folder.path() / "data"))
    writeBytes(folder.path() / "data", std::string(256, '\1'));
  // Writing over a file makes some file systems wait for the disk.
  std::filesystem::remove(folder.path() / "input");
  writeBytes(folder.path() / "input", bytes);
  return folder.path() / "input";
}

void attempt(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the next reader gets its turn
  }
}

void readOnnx(const std::string& bytes) {
  const std::filesystem::path file = asFile(bytes);
  importOnnx(file);
  importTrainableOnnx(file, [](const std::string&, Shape shape) {
    std::ranges::replace(shape, 0, 2);
    return shape;
  });
}

void readText(const std::string& bytes) {
  const Module module = parseModule(bytes);
  const std::string printed = printModule(module);
  try {
    if (printModule(parseModule(printed)) != printed)
      fail("it reads as another module");
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("the printed text does not round-trip: {}", error.what()));
  }
  batchSizesOf(module);
}

void readWeights(const std::string& bytes) {
  const Safetensors file = readSafetensors(asFile(bytes));
  for (const auto& [name, tensor] : file.tensors)
    if (const std::optional<DType> dtype = parseDType(tensor.dtype))
      isFinite(Array(*dtype, tensor.shape, {tensor.bytes.begin(), tensor.bytes.end()}));
}

void readLabels(const std::string& bytes) {
  const std::filesystem::path file = asFile(bytes);
  attempt([&] { givenLabels({.labels = file}); });
  readLabelTable(file);
}

void readRecord(const std::string& bytes) {
  attempt([&] { toJson(parseManifest(bytes)); });
  attempt([&] { toJson(parseClassifier(bytes)); });
  attempt([&] { toJson(parseRunRecord(bytes)); });
  attempt([&] { toJson(parseSplitRecord(bytes)); });
  attempt([&] { parseHistory(bytes).best(); });
  metricsAreFinal(bytes);
}

void readOption(const std::string& bytes) {
  const std::string text = bytes.c_str(); // NOLINT(readability-redundant-string-cstr): as in argv
  const size_t equals = std::min(text.find('='), text.size());
  attempt([&] {
    BuiltinOptions options(text);
    options.choose("attention", {"coordinate", "se"});
    options.checkAllKnown();
  });
  attempt([&] { parseDims({text}); });
  attempt([&] { parseTarget(text); });
  attempt([&] { parseGpu(text); });
  attempt([&] { parsePictureSize("--size", text); });
  attempt([&] { givenLabels({.labels = "a," + text}); });
  attempt([&] { givenPreprocessing({.mean = text}, Preprocessing{}, "model"); });
  attempt([&] { givenPreprocessing({.cropFraction = text}, Preprocessing{}, "model"); });
  static const Recipe usual = loadRecipe("");
  const std::string value = text.substr(std::min(equals + 1, text.size()));
  toToml(withSettings(usual, {{"--set ", text.substr(0, equals), value}}));
}

} // namespace

std::map<std::string, Parser> allParsers() {
  return {{"onnx", readOnnx},
          {"text", readText},
          {"npy", [](const std::string& bytes) { readNpy(asFile(bytes)); }},
          {"safetensors", readWeights},
          {"labels", readLabels},
          {"recipe", [](const std::string& bytes) { toToml(parseRecipe(bytes, "recipe")); }},
          {"records", readRecord},
          {"options", readOption}};
}

} // namespace graft::fuzz
