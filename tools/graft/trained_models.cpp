#include "tools/graft/trained_models.h"

#include "models/builtin.h"
#include "runtime/installation.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/io.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace graft {
namespace {

/// Each is `models/trained/NAME.onnx`.
constexpr std::array<std::string_view, 1> trainedNames = {"tomato"};

std::filesystem::path trainedFolder() { return installationFolder() / "share/graft"; }

} // namespace

std::string listModelNames() {
  return fmt::format("{}, {} (trained)", fmt::join(builtinNames(), ", "),
                     fmt::join(trainedNames, ", "));
}

std::string findTrainedModel(const std::string& source) {
  if (std::ranges::count(trainedNames, source) == 0 || training::isRun(source))
    return source;
  if (std::error_code ignored; std::filesystem::exists(source, ignored))
    note(fmt::format("{0} is the model that comes with Graft; ./{0} is what has that name here",
                     source));
  return trainedFolder() / (source + ".onnx");
}

bool isTrainedModel(const std::string& file) {
  return std::filesystem::path(file).parent_path() == trainedFolder();
}

} // namespace graft
