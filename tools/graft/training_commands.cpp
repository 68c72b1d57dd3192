#include "tools/graft/options.h"

namespace graft {
namespace {

constexpr const char* everyProcessor = "0 is one for each processor";

CLI::Option* addData(CLI::App& parser, std::string& data) {
  return parser.add_option("--data", data, "A folder of class folders, or a CSV file of labels")
      ->type_name("IMAGES");
}

void addPredictorOptions(CLI::App& parser, ModelOptions& model, int& threads, bool& json) {
  parser.get_option("MODEL")
      ->description("A run's folder, a folder that compile wrote, or a classifier's file")
      ->transform(preferRun);
  parser.add_flag("--json", json, "Print JSON");
  addThreads(parser, threads, everyProcessor);
  addCompileOptions(parser, model);
  addDescription(parser, model.description);
}

} // namespace

void define(CLI::App& app, TrainCommand& command) {
  CLI::App& parser = addCommand(
      app, command, "train", "Train a classifier on pictures, or distil a teacher into it",
      "  graft train dcfen --data leaves -o teacher --epochs 30\n"
      "  graft train mobilenet_v3_small --data leaves -o student --teacher teacher\n"
      "  graft train resnet18.onnx --data labels.csv -o tuned --freeze conv1,bn1,layer1 \\\n"
      "      --mean 0.485,0.456,0.406 --deviation 0.229,0.224,0.225 \\\n"
      "      --resize crop --crop-fraction 0.875 --filter bilinear\n"
      "  graft train student --data leaves -o small --precision int8\n"
      "  graft train --resume -o student\n"
      "  mpirun -n 2 graft train dcfen --data leaves -o teacher --target cuda");
  parser.get_option("MODEL")->required(false);
  addData(parser, command.data);
  parser.add_option("-o,--output", command.output, "Gets model.onnx, metrics.json and the rest")
      ->type_name("RUN")
      ->required();
  CLI::Option* resume =
      parser.add_flag("--resume", command.resume, "Go on with the run; it needs no other option");
  parser.add_flag("--overwrite", command.overwrite, "Replace the run")->excludes(resume);
  parser
      .add_option("--accumulate", command.accumulate,
                  "Cut each batch into this many parts, to save memory")
      ->check(between(1, 65'536));
  parser
      .add_option("--checkpoint-seconds", command.checkpointSeconds,
                  "The longest time between checkpoints, beside one for each epoch")
      ->check(between(0, 1e6))
      ->capture_default_str();
  parser
      .add_option("--sheet", command.sheet,
                  "Gets the first augmented pictures of each epoch, as the model sees them")
      ->type_name("FILE.png");
  addThreads(parser, command.threads, everyProcessor);
  addCompileOptions(parser, command.model);
  parser.remove_option(parser.get_option("--calibrate"));
  parser.get_option("--precision")
      ->description("bf16 multiplies in that, with fp32 weights; int8 quantises a trained MODEL, "
                    "and tunes it with itself as the teacher");
  addTrainingOptions(parser, command.model.training);
  addDescription(parser, command.model.description);
}

void define(CLI::App& app, EvalCommand& command) {
  CLI::App& parser =
      addCommand(app, command, "eval", "Score a run or a compiled library on labelled pictures",
                 "  graft eval student --data leaves\n"
                 "  graft eval out --data leaves --split student --json");
  addData(parser, command.data)->required();
  parser
      .add_option("--split", command.split,
                  "The run whose training pictures are left out (default: MODEL)")
      ->type_name("RUN");
  addPredictorOptions(parser, command.model, command.threads, command.json);
}

void define(CLI::App& app, PredictCommand& command) {
  CLI::App& parser = addCommand(app, command, "predict", "Name the class of each picture",
                                "  graft predict student leaf.jpg\n"
                                "  graft predict out photos --top 3 --json\n"
                                "  graft predict plain teacher student leaf.jpg --explain why");
  parser
      .add_option("PICTURE", command.pictures,
                  "Files or folders of them, after any more runs to set beside the first")
      ->required();
  parser
      .add_option("--top", command.top,
                  "How many classes to give, likeliest first (default: those predicted)")
      ->check(between(1, 1e6));
  CLI::Option* explain =
      parser
          .add_option("--explain", command.explain,
                      "Gets Grad-CAM and feature maps: a folder, or an .html or .png file")
          ->type_name("OUT");
  parser
      .add_option("--class", command.explainedClass,
                  "The class to explain (default: the likeliest)")
      ->type_name("NAME")
      ->needs(explain);
  parser.add_option("--layer", command.camLayer, "Of Grad-CAM (default: the last feature map)")
      ->type_name("LAYER")
      ->needs(explain);
  parser
      .add_option("--features", command.featureLayers,
                  "The layers whose maps are shown (default: the last on each grid)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LAYER,...")
      ->needs(explain);
  addPredictorOptions(parser, command.model, command.threads, command.json);
}

void define(CLI::App& app, ReportCommand& command) {
  CLI::App& parser =
      addCommand(app, command, "report", "Write a page on a model's kernels, or on training runs",
                 "  graft report model.onnx -o model.html\n"
                 "  graft report student -o student.html\n"
                 "  graft report student --kernels --precision int8 -o kernels.html\n"
                 "  graft report plain teacher student -o runs.html --data moved/leaves");
  parser.get_option("MODEL")->transform(preferRun);
  const std::set<const CLI::Option*> shared = {
      parser.get_help_ptr(),
      parser.get_option("MODEL"),
      parser.add_option("RUN", command.moreRuns, "More runs, to compare with the first"),
      parser.add_option("-o,--output", command.output, "The file to write")
          ->type_name("FILE.html")
          ->required(),
      addData(parser, command.data)->description("The runs' data, if it has moved"),
      parser
          .add_option("--threads", command.threads,
                      "0 is one for each processor (default: 1 for a model, 0 for runs)")
          ->check(between(0, 1024))};
  parser.add_flag("--kernels")
      ->description("For a run: the page on its model, which any compile option gives too");
  parser.add_option("--entry", command.entry, "The entry to show (default: the first)")
      ->type_name("NAME");
  parser.add_option("--seconds", command.seconds, "How long to time the kernels for")
      ->check(between(0, 3600))
      ->capture_default_str();
  addCompileOptions(parser, command.model);
  addMode(parser, command.model);
  for (CLI::Option* option : parser.get_options())
    if (!shared.contains(option))
      option->each([&command, option](auto&&) { command.modelOption = option->get_name(); });
}

void define(CLI::App& app, RecipeCommand& command) {
  CLI::App& parser = addCommand(app, command, "recipe", "Print a training recipe, with every key",
                                "  graft recipe cgkd > mine.toml\n"
                                "  graft recipe mine.toml --epochs 30");
  parser.add_option("RECIPE", command.training.recipe,
                    fmt::format("A TOML file, or one of {} (default: default)",
                                fmt::join(training::recipeNames(), ", ")));
  addSettings(parser, command.training);
}

} // namespace graft
