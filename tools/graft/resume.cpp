#include "tools/graft/resume.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <variant>

namespace graft {
namespace {

namespace fs = std::filesystem;

using Words = std::vector<std::string>;

struct RecordedOption {
  std::string name;
  std::variant<std::string*, Words*> value;
  bool mayBePath = false;
};

std::vector<RecordedOption> recordedOptions(TrainCommand& command) {
  ModelOptions& model = command.model;
  ModelSource& teacher = model.training.teacher;
  std::vector<RecordedOption> options = {{"MODEL", &model.source, !isBuiltin(model.source)},
                                         {"--data", &command.data, true},
                                         {"--weights", &model.weights, true},
                                         {"--dim", &model.dims},
                                         {"--teacher", &teacher.source, true},
                                         {"--teacher-size", &model.training.teacherSize},
                                         {"--precision", &model.precision},
                                         {"--target", &model.target},
                                         {"--cuda-arch", &model.cudaArchitecture},
                                         {"--no-fuse", &model.disabledFusions}};
  for (Description* description : {&model.description, &teacher.description})
    for (const Description::Option& option : Description::options)
      options.push_back({description->prefix + option.name, &(description->*option.value),
                         option.value == &Description::labels});
  return options;
}

std::string quotedForShell(const std::string& word) {
  const auto isPlain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").contains(c);
  };
  if (std::ranges::all_of(word, isPlain))
    return word;
  std::string quoted = "'";
  for (const char c : word)
    quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

} // namespace

std::map<std::string, Words> optionsToRecord(TrainCommand command) {
  std::map<std::string, Words> recorded;
  for (const auto& [name, value, mayBePath] : recordedOptions(command)) {
    if (Words* const* words = std::get_if<Words*>(&value)) {
      if (!(*words)->empty())
        recorded[name] = **words;
    } else if (const std::string& word = *std::get<std::string*>(value); !word.empty()) {
      std::error_code ignored;
      recorded[name] = {mayBePath && fs::exists(word, ignored) ? fs::absolute(word).string()
                                                               : word};
    }
  }
  return recorded;
}

TrainCommand withRecordedOptions(TrainCommand command, const training::RunRecord& record) {
  for (const RecordedOption& option : recordedOptions(command)) {
    const auto found = record.options.find(option.name);
    const bool isGiven = std::visit([](auto* value) { return !value->empty(); }, option.value);
    const bool isForAnotherTarget =
        option.name == "--cuda-arch" && command.model.target != Manifest::cuda;
    if (isGiven || isForAnotherTarget || found == record.options.end() || found->second.empty())
      continue;
    if (Words* const* words = std::get_if<Words*>(&option.value))
      **words = found->second;
    else
      *std::get<std::string*>(option.value) = found->second.front();
  }
  std::vector<training::Setting>& settings = command.model.training.settings;
  std::vector<training::Setting> kept = record.settings;
  std::erase_if(kept, [&](const training::Setting& old) {
    return std::ranges::count(settings, old.key, &training::Setting::key) > 0;
  });
  settings.insert(settings.begin(), kept.begin(), kept.end());
  return command;
}

std::string resumeCommand(const fs::path& run, int ranks) {
  return fmt::format("{}graft train --resume -o {}",
                     ranks > 1 ? fmt::format("mpirun -n {} ", ranks) : "", quotedForShell(run));
}

} // namespace graft
