#include "tools/graft/depfile.h"

#include "frontend/onnx/import.h"
#include "runtime/error.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/text.h"
#include "runtime/training/run_folder.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

using Files = std::set<fs::path>;

/// Passes over what is no file, such as a pipe, a recipe's name or a list of labels.
void addFile(Files& files, const fs::path& file) {
  if (std::error_code ignored; fs::is_regular_file(file, ignored))
    files.insert(file);
}

void addModel(Files& files, const ModelSource& model) {
  addFile(files, model.weights);
  addFile(files, model.description.labels);
  std::error_code ignored;
  if (isBuiltin(model.source) ||
      !(training::isRun(model.source) || fs::is_regular_file(model.source, ignored)))
    return;
  const ModelFile file = openModelFile(model);
  files.insert(file.path);
  if (!file.text)
    files.merge(externalFilesOf(file.path));
}

void addCalibration(Files& files, const std::string& data) {
  addFile(files, data);
  if (!training::lowerCase(data).ends_with(".npy")) {
    files.insert(data);
    for (const fs::path& picture : training::listPictures(data)) {
      files.insert(picture);
      if (fs::is_directory(data))
        files.insert(picture.parent_path());
    }
    return;
  }
  // An input's name may hold the sign too.
  for (size_t sign = data.find('='); sign != std::string::npos; sign = data.find('=', sign + 1))
    addFile(files, data.substr(sign + 1));
}

/// As GCC escapes a name, which Make, Ninja and CMake all read.
std::string escaped(const fs::path& file) {
  const std::string name = fs::absolute(file);
  if (name.find_first_of("\n\r") != std::string::npos)
    fail("--depfile cannot name {}, which has a line break; rename it", name);
  std::string text;
  size_t backslashes = 0;
  for (const char c : name) {
    if (c == ' ' || c == '\t')
      text.append(backslashes + 1, '\\');
    else if (c == '#')
      text += '\\';
    else if (c == '$')
      text += '$';
    text += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

} // namespace

void writeDepfile(const fs::path& depfile, const fs::path& product, const ModelOptions& model) {
  Files files;
  addModel(files, model);
  addModel(files, model.training.teacher);
  addFile(files, model.training.recipe);
  for (const std::string& data : model.calibration)
    addCalibration(files, data);

  std::string rule = escaped(product) + ":", emptyRules;
  for (const fs::path& file : files) {
    if (std::error_code ignored; fs::equivalent(file, depfile, ignored))
      fail("--depfile {} would replace a file that the model needs", depfile.string());
    rule += " \\\n  " + escaped(file);
    emptyRules += escaped(file) + ": \n"; // Older CMake needs the space.
  }
  // Without a rule for each, Make would stop once a picture was deleted.
  writeBytes(depfile, rule + "\n\n" + emptyRules);
}

} // namespace graft
