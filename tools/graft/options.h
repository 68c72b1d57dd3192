#pragma once

#include "tools/graft/commands.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

// The options that several commands share.

namespace graft {

/// CLI11's own range checks let NaN through, and print their bounds in full.
CLI::Validator between(double low, double high);

void addModel(CLI::App& parser, ModelSource& model);
void addPrecision(CLI::App& parser, ModelOptions& model);
void addCompileOptions(CLI::App& parser, ModelOptions& model);
void addThreads(CLI::App& parser, int& threads, const std::string& description);
void addDescription(CLI::App& parser, Description& description);
/// The options that change a recipe.
void addSettings(CLI::App& parser, TrainingOptions& options);
/// The recipe and the teacher.
void addTrainingOptions(CLI::App& parser, TrainingOptions& options);
/// `--mode`, and what goes with it.
void addMode(CLI::App& parser, ModelOptions& model);
/// Where a built-in would be useless, its name means the run of that name, if there is one.
std::string preferRun(const std::string& source);

/// The command runs once the whole line has been parsed.
template <typename Command>
CLI::App& addCommand(CLI::App& app, Command& command, const std::string& name,
                     const std::string& summary, const std::string& examples) {
  CLI::App& parser = *app.add_subcommand(name, summary);
  parser.footer("Examples:\n" + examples)->callback([&command] { execute(command); });
  if constexpr (requires { command.model; })
    addModel(parser, command.model);
  return parser;
}

void define(CLI::App& app, TrainCommand& command);
void define(CLI::App& app, EvalCommand& command);
void define(CLI::App& app, PredictCommand& command);
void define(CLI::App& app, ReportCommand& command);
void define(CLI::App& app, RecipeCommand& command);

} // namespace graft
