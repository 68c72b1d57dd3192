#include "tools/graft/command_line.h"

#include "models/builtin.h"
#include "runtime/installation.h"
#include "tools/graft/inspect.h"
#include "tools/graft/options.h"
#include "tools/graft/trained_models.h"

#include <csignal>

namespace graft {
namespace {

constexpr int refused = 1, misused = 2;

void addName(CLI::App& parser, ModelOptions& model) {
  parser.add_option("--name", model.name, "Of the files and C symbols (default: the model's)")
      ->type_name("NAME");
}

void addInputs(CLI::App& parser, std::vector<std::string>& inputs, std::string& emulator) {
  parser.add_option("--input", inputs, "An input, by name or in the model's order; repeatable")
      ->type_name("[NAME=]FILE.npy");
  parser
      .add_option("--emulator", emulator,
                  "What runs the library (default: qemu, for another architecture)")
      ->type_name("COMMAND");
}

void addLibraryOptions(CLI::App& parser, std::string& entry, int& threads) {
  parser.add_option("--entry", entry, "The entry to call (default: the first)")->type_name("NAME");
  addThreads(parser, threads, "0 is one for each processor");
}

void define(CLI::App& app, CompileCommand& command) {
  CLI::App& parser = addCommand(
      app, command, "compile", "Compile a model to a C library",
      "  graft compile model.onnx -o out\n"
      "  graft compile dfcanet --weights dfcanet.safetensors -o pi "
      "--target aarch64-linux\n"
      "  graft compile student_run -o pi --target aarch64-linux --precision int8\n"
      "  graft compile model.onnx -o out --precision int8 --calibrate samples.npy\n"
      "  graft compile mobilenet_v3_small --mode training --teacher teacher_run -o learner\n"
      "  graft compile model.onnx -o orin --target cuda --cuda-arch sm_87 --precision fp16");
  parser
      .add_option("-o,--output", command.output,
                  "Gets libNAME.so, libNAME.a, NAME.h, NAME.json; for cuda, sources too")
      ->type_name("DIR")
      ->required();
  parser
      .add_option("--depfile", command.depfile, "List the files that were read, for Make or Ninja")
      ->type_name("FILE");
  addName(parser, command.model);
  addCompileOptions(parser, command.model);
  addMode(parser, command.model);
}

void define(CLI::App& app, RunCommand& command) {
  CLI::App& parser =
      addCommand(app, command, "run", "Run a model, or a folder that compile wrote, on .npy files",
                 "  graft run out --input picture.npy -o results\n"
                 "  graft run model.onnx --input left=a.npy --input right=b.npy -o results");
  parser.add_option("-o,--output", command.output, "Gets one NAME.npy for each output")
      ->type_name("DIR")
      ->required();
  addInputs(parser, command.inputs, command.emulator);
  addLibraryOptions(parser, command.entry, command.threads);
  addCompileOptions(parser, command.model);
}

void define(CLI::App& app, VerifyCommand& command) {
  CLI::App& parser = addCommand(
      app, command, "verify", "Compile a model and compare it with the reference interpreter",
      "  graft verify model.onnx --input picture.npy\n"
      "  graft verify dcfen --target aarch64-linux --emulator 'qemu-aarch64 -cpu cortex-a72'");
  addInputs(parser, command.inputs, command.emulator);
  parser
      .add_option("--tolerance", command.tolerance,
                  "The largest difference allowed, over an output's largest magnitude (default: "
                  "1e-4; 1e-2 in fp16 and 6e-2 in bf16; in int8, what flipped levels cause)")
      ->check(between(0, 1e6));
  addThreads(parser, command.threads, "These must give the same bytes as one thread");
  addName(parser, command.model);
  addCompileOptions(parser, command.model);
  addMode(parser, command.model);
}

void define(CLI::App& app, BenchCommand& command) {
  CLI::App& parser =
      addCommand(app, command, "bench", "Time a model, or a folder that compile wrote",
                 "  graft bench out --threads 2\n"
                 "  graft bench mobilenet_v3_small --profile\n"
                 "  graft bench model.onnx --target aarch64-linux -o model_bench\n"
                 "  graft bench dcfen --mode training --batch 32 --threads 2");
  parser.add_option("--seconds", command.seconds, "How long to measure for")
      ->check(between(0, 3600))
      ->capture_default_str();
  parser.add_option("--count", command.count, "Time so many samples, given several batch sizes")
      ->check(between(1, 1e6))
      ->type_name("N");
  parser.add_flag("--profile", command.profile, "Time each kernel too");
  parser
      .add_option(
          "-o,--output", command.output,
          "Write a program that times it on a board (default for another processor: NAME_bench)")
      ->type_name("FILE");
  parser.add_flag("--json", command.json, "Print JSON");
  addLibraryOptions(parser, command.entry, command.threads);
  addCompileOptions(parser, command.model);
  addMode(parser, command.model);
}

void define(CLI::App& app, OptCommand& command) {
  CLI::App& parser =
      addCommand(app, command, "opt", "Run passes and print text IR; - reads standard input",
                 "  graft opt model.onnx --pass all --remarks\n"
                 "  graft opt dcfen --mode training --pass autodiff\n"
                 "  graft opt block.graft --emit asm --target aarch64-linux");
  parser.add_option("--pass", command.passes, "A pass or group to run; repeatable, in order")
      ->allow_extra_args(false)
      ->check(CLI::IsMember(passNames()));
  parser.add_option("--emit", command.emit, "The IR, or each compiled kernel's plan or assembly")
      ->check(CLI::IsMember({"ir", "plan", "asm"}))
      ->capture_default_str();
  parser.add_flag("--remarks", command.remarks, "Say why fusions declined");
  parser.add_flag("--check", command.check, "Fail if the passes change the model's results");
  parser.add_option("-o,--output", command.output, "Instead of standard output")->type_name("FILE");
  addCompileOptions(parser, command.model);
  addMode(parser, command.model);
}

void define(CLI::App& app, ExportCommand& command) {
  CLI::App& parser = addCommand(app, command, "export", "Write a model as ONNX",
                                "  graft export dcfen --dim classes=38 -o dcfen.onnx\n"
                                "  graft export student_run --precision int8 -o student.onnx");
  parser.add_option("-o,--output", command.output, "The file to write")
      ->type_name("FILE.onnx")
      ->required();
  addPrecision(parser, command.model);
  addDescription(parser, command.model.description);
}

void define(CLI::App& app, InspectCommand& command) {
  addCommand(app, command, "inspect", "Print an ONNX file's inputs, outputs and metadata as JSON",
             "  graft inspect model.onnx")
      .add_option("FILE", command.source, "An .onnx file")
      ->transform(findTrainedModel)
      ->required();
}

int parseAndExecute(int argc, char** argv) {
  CLI::App app(
      "Graft trains neural networks, and compiles them to C libraries that need only libc.",
      "graft");
  app.set_version_flag("--version", "graft " GRAFT_VERSION);
  app.add_flag_callback(
      "--cmake-dir",
      [] {
        print((installationFolder() / "lib/cmake/Graft").string() + "\n");
        throw CLI::Success();
      },
      "Print the folder that CMake's Graft_DIR should name, and exit");
  app.require_subcommand(0, 1);
  std::tuple<CompileCommand, RunCommand, VerifyCommand, BenchCommand, OptCommand, ExportCommand,
             InspectCommand, TrainCommand, EvalCommand, PredictCommand, ReportCommand,
             RecipeCommand>
      commands;
  std::apply([&](auto&... command) { (define(app, command), ...); }, commands);
  app.footer("Examples:\n"
             "  graft compile model.onnx -o out\n"
             "  graft verify model.onnx\n"
             "  graft bench out --profile\n"
             "  graft train mobilenet_v3_small --data leaves -o run\n"
             "  graft run --help");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    report("error", fmt::format("{}; see 'graft {}--help'", error.what(),
                                chosen.empty() ? "" : chosen.front()->get_name() + " "));
    return misused;
  }
  return 0;
}

} // namespace

int runCommandLine(int argc, char** argv, const std::vector<OwnModel>& models) {
  // A closed pipe or a limit on file sizes is then a failed write, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    for (const OwnModel& model : models)
      addBuiltin(model);
    return parseAndExecute(argc, argv);
  } catch (const std::bad_alloc&) {
    report("error", "out of memory; try a smaller batch or picture size");
  } catch (const std::exception& error) {
    report("error", error.what());
  } catch (...) {
    report("error", "an unknown failure, which is a bug in Graft");
  }
  return refused;
}

} // namespace graft
