#include "tools/graft/options.h"

#include "runtime/training/run_folder.h"
#include "tools/graft/trained_models.h"

namespace graft {
namespace {

/// Help lists the options of a group together.
constexpr const char *recipeGroup = "Recipe", *teacherGroup = "Distillation",
                     *descriptionGroup = "For a classifier that does not record them";

void addSetting(CLI::App& parser, TrainingOptions& options, const std::string& name,
                const std::string& key, const char* form, const std::string& meaning) {
  const auto take = [&options, name, key](const std::vector<std::string>& values) {
    // Repeats add up to a list, which a key that takes one value refuses.
    options.settings.push_back({name + " ", key, fmt::to_string(fmt::join(values, ","))});
  };
  parser.add_option_function<std::vector<std::string>>(name, take, meaning)
      ->allow_extra_args(false)
      ->type_name(form)
      ->group(recipeGroup);
}

} // namespace

CLI::Validator between(double low, double high) {
  const auto check = [=](const std::string& text) -> std::string {
    const double value = std::strtod(text.c_str(), nullptr);
    if (value >= low && value <= high)
      return "";
    return fmt::format("'{}' is not a number from {} to {}", text, low, high);
  };
  return {check, ""};
}

void addModel(CLI::App& parser, ModelSource& model) {
  parser
      .add_option(
          "MODEL", model.source,
          fmt::format("An .onnx file, a text IR file (.graft), a run's folder, or one of {}",
                      listModelNames()))
      ->transform(findTrainedModel)
      ->required();
  parser
      .add_option("--dim", model.dims,
                  "The size of a symbolic dimension; repeatable. The batch may have several, as in "
                  "batch=1,8,32")
      ->allow_extra_args(false)
      ->type_name("SYMBOL=N");
  parser.add_option("--weights", model.weights, "Trained weights for a built-in or text IR")
      ->type_name("FILE.safetensors");
}

void addPrecision(CLI::App& parser, ModelOptions& model) {
  parser
      .add_option("--precision", model.precision,
                  "What layers multiply in (default: fp32, or a quantised file's own)")
      ->check(CLI::IsMember(precisions));
  parser
      .add_option("--calibrate", model.calibration,
                  "For int8: a folder of pictures, or each input's samples as [NAME=]FILE.npy "
                  "(default: a run's training pictures)")
      ->allow_extra_args(false)
      ->type_name("DATA");
}

void addCompileOptions(CLI::App& parser, ModelOptions& model) {
  parser
      .add_option("--target", model.target,
                  "host (default), x86-64-linux, aarch64-linux, armv7-linux, aarch64-android or "
                  "cuda; x86-64-linux+avx2 keeps "
                  "one variant")
      ->type_name("TARGET");
  parser
      .add_option(
          "--cuda-arch", model.cudaArchitecture,
          "For cuda: the GPU to tune for, such as sm_87; later ones run it too (default: sm_75)")
      ->type_name("sm_NN");
  addPrecision(parser, model);
  parser.add_option("--no-fuse", model.disabledFusions, "Switch a fusion off; repeatable")
      ->allow_extra_args(false)
      ->check(CLI::IsMember(fusionNames()));
}

void addThreads(CLI::App& parser, int& threads, const std::string& description) {
  parser.add_option("--threads", threads, description)
      ->check(between(0, 1024))
      ->capture_default_str();
}

void addDescription(CLI::App& parser, Description& description) {
  const bool isTeacher = description.prefix != "--";
  for (const auto& [name, value, form, meaning] : Description::options)
    parser
        .add_option(description.prefix + name, description.*value,
                    isTeacher ? fmt::format("As --{}, for a teacher that is not a run", name)
                              : meaning)
        ->type_name(form)
        ->group(isTeacher ? teacherGroup : descriptionGroup);
  if (!isTeacher)
    parser
        .add_flag("--multi-label", description.multiLabel,
                  "A picture may have several labels, each by its own sigmoid")
        ->group(descriptionGroup);
}

void addSettings(CLI::App& parser, TrainingOptions& options) {
  const auto take = [&options](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) {
      const size_t equals = setting.find('=');
      if (equals == std::string::npos)
        throw CLI::ValidationError("--set " + setting, "write KEY=VALUE, as in split.test=0.1");
      options.settings.push_back({"--set " + setting.substr(0, equals + 1),
                                  CLI::detail::trim_copy(setting.substr(0, equals)),
                                  setting.substr(equals + 1)});
    }
  };
  parser
      .add_option_function<std::vector<std::string>>(
          "--set", take, "Change any key that 'graft recipe' prints; repeatable")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE")
      ->group(recipeGroup);
  addSetting(parser, options, "--epochs", "epochs", "N", "Passes over the training pictures");
  addSetting(parser, options, "--batch", "batch", "N", "Pictures in one step, over all ranks");
  addSetting(parser, options, "--seed", "seed", "N", "Decides all that is random but the split");
  addSetting(parser, options, "--learning-rate", "schedule.learning_rate", "RATE", "The highest");
  addSetting(parser, options, "--size", "model.size", "N|HxW", "Of the model's pictures");
  addSetting(parser, options, "--freeze", "model.freeze", "LAYER,...", "Layers that do not learn");
  addSetting(parser, options, "--reinitialise", "model.reinitialise", "LAYER,...",
             "Layers that start afresh");
}

void addTrainingOptions(CLI::App& parser, TrainingOptions& options) {
  parser
      .add_option(
          "--recipe", options.recipe,
          fmt::format("A TOML file, or one of {}", fmt::join(training::recipeNames(), ", ")))
      ->type_name("RECIPE")
      ->group(recipeGroup);
  addSettings(parser, options);
  parser.add_option("--teacher", options.teacher.source, "A run or an .onnx file to distil from")
      ->transform(preferRun)
      ->transform(findTrainedModel)
      ->type_name("RUN")
      ->group(teacherGroup);
  parser
      .add_option("--teacher-size", options.teacherSize, "Of its pictures, if it leaves that open")
      ->type_name("N|HxW")
      ->group(teacherGroup);
  addDescription(parser, options.teacher.description);
}

void addMode(CLI::App& parser, ModelOptions& model) {
  parser
      .add_option("--mode", model.mode,
                  "inference (default), or training for the entries gradients, apply and evaluate")
      ->check(CLI::IsMember({"inference", "training"}));
  addTrainingOptions(parser, model.training);
  addDescription(parser, model.description);
}

std::string preferRun(const std::string& source) {
  return isBuiltin(source) && training::isRun(source) ? "./" + source : source;
}

} // namespace graft
