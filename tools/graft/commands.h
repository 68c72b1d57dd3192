#pragma once

#include "tools/graft/model.h"

// One function for each command, each in the file of its name. A refusal is an exception.

namespace graft {

struct CompileCommand {
  ModelOptions model;
  std::filesystem::path output, depfile;
};

struct RunCommand {
  ModelOptions model;
  std::vector<std::string> inputs;
  std::filesystem::path output;
  std::string entry;
  std::string emulator;
  int threads = 1;
};

struct VerifyCommand {
  ModelOptions model;
  std::vector<std::string> inputs;
  std::string emulator;
  std::optional<double> tolerance; ///< By default, what suits the precision.
  int threads = 3;
};

struct BenchCommand {
  ModelOptions model;
  std::string entry;
  int threads = 1;
  int64_t count = 0; ///< Of samples, for a library with several batch sizes.
  double seconds = 1;
  bool profile = false;
  bool json = false;
  std::filesystem::path output; ///< For a program that times the library elsewhere.
};

struct OptCommand {
  ModelOptions model;
  std::vector<std::string> passes;
  std::string emit = "ir";
  std::filesystem::path output;
  bool remarks = false;
  bool check = false;
};

struct ExportCommand {
  ModelOptions model;
  std::filesystem::path output;
};

struct TrainCommand {
  ModelOptions model;
  std::string data;
  std::filesystem::path output, sheet;
  int threads = 0;
  int accumulate = 0; ///< 0 is 1, or for a run that is resumed, what suits it.
  double checkpointSeconds = 180;
  bool resume = false;
  bool overwrite = false;
};

struct EvalCommand {
  ModelOptions model;
  std::string data;
  std::string split;
  int threads = 0;
  bool json = false;
};

struct PredictCommand {
  ModelOptions model;
  std::vector<std::string> pictures;
  int threads = 0;
  std::optional<int> top; ///< By default, the classes that are predicted.
  bool json = false;
  std::optional<std::string> explain;
  std::string explainedClass, camLayer;
  std::vector<std::string> featureLayers;
};

struct ReportCommand {
  ModelOptions model;
  std::vector<std::string> moreRuns;
  std::filesystem::path output;
  std::string data;
  std::optional<int> threads;
  std::string modelOption; ///< One that was given, of those that only the page on a model takes.
  std::string entry;
  double seconds = 1;
};

struct RecipeCommand {
  TrainingOptions training;
};

void execute(const CompileCommand& command);
void execute(const RunCommand& command);
void execute(const VerifyCommand& command);
void execute(const BenchCommand& command);
void execute(const OptCommand& command);
void execute(const ExportCommand& command);
void execute(const TrainCommand& command);
void execute(const EvalCommand& command);
void execute(const PredictCommand& command);
void execute(const ReportCommand& command);
void execute(const RecipeCommand& command);

} // namespace graft
