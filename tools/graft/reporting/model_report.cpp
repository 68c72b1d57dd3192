#include "tools/graft/reporting/model_report.h"

#include "codegen/link/link.h"
#include "runtime/error.h"
#include "runtime/training/run_folder.h"
#include "tools/graft/bench.h"
#include "tools/graft/pages/model_page.h"
#include "tools/graft/reporting/floors.h"
#include "tools/graft/reporting/layers.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace graft {
namespace {

size_t chooseEntry(const Module& module, const std::string& wanted, ModelView& model) {
  std::vector<std::string>& names = model.otherEntries;
  for (const Entry& entry : module.entries)
    names.push_back(entry.name);
  const auto found = wanted.empty() ? names.begin() : std::ranges::find(names, wanted);
  if (found == names.end())
    fail("--entry {}: the model's entries are {}", wanted, fmt::join(names, ", "));
  model.entry = *found;
  const auto next = names.erase(found);
  return next - names.begin();
}

void addKernels(ModelView& model, const EntryTrace& trace) {
  std::map<std::string, size_t> layerNamed;
  std::vector<size_t> argumentLayers;
  for (size_t index = 0; index < model.layers.size(); ++index)
    if (model.layers[index].kind >= ModelView::Layer::Kind::Input)
      argumentLayers.push_back(index);
    else
      layerNamed[model.layers[index].name] = index;

  std::map<size_t, size_t> writerOfOutput;
  for (const KernelTrace& traced : trace.kernels) {
    const size_t index = model.kernels.size();
    const LibraryImage::Kernel& described = traced.description;
    ModelView::Kernel kernel{described.summary,       described.fusions,
                             described.multiplyAdds,  traced.work.weightBytes,
                             traced.work.tensorBytes, described.firstStep,
                             described.stepCount};
    for (const std::string& source : described.sources)
      if (const auto found = layerNamed.find(source); found != layerNamed.end())
        model.layers[found->second].kernels.insert(index);
    for (const size_t argument : traced.arguments) {
      const size_t layer = argumentLayers.at(argument);
      if (model.layers[layer].kind == ModelView::Layer::Kind::Input)
        kernel.inputs.insert(layer);
      else if (const auto [writer, isFirst] = writerOfOutput.try_emplace(layer, index); isFirst)
        kernel.outputs.insert(layer);
      else
        kernel.operands.insert(writer->second);
    }
    model.kernels.push_back(std::move(kernel));
  }
}

/// The blocks are also what joins one kernel to the next.
void addBlocks(ModelView& model, const EntryTrace& trace) {
  for (size_t kernel = 0; kernel < trace.kernels.size(); ++kernel)
    for (const size_t block : trace.kernels[kernel].blocks)
      if (block < model.blocks.size()) {
        model.blocks[block].lastUser = kernel;
        model.kernels[kernel].operands.insert(model.blocks[block].writer);
      } else {
        const auto [bytes, first, last] = trace.blocks[block];
        model.blocks.push_back({trace.arena.offsets[block], bytes, first, last, kernel, kernel});
      }
}

void addSizes(ModelView& model, const LibraryImage& image, const LibraryImage::Entry& entry) {
  model.arenaBytes = image.arenaBytes;
  model.weightBytes = std::ssize(image.weights);
  model.scratchBytes = image.scratchBytes;
  model.stateBytes = std::ssize(image.initialStates);
  for (const auto* tensors : {&entry.inputs, &entry.outputs})
    for (const LibraryImage::Tensor& tensor : *tensors)
      model.argumentBytes += Type{tensor.dtype, tensor.shape}.bytes();
}

void addTimes(ModelView& model, LibraryImage image, const ReportCommand& command) {
  const TemporaryFolder folder;
  writeLibrary(std::move(image), folder.path());
  const nlohmann::ordered_json times =
      timeEntry(LoadedLibrary(folder.path()), {.entry = model.entry,
                                               .threads = command.threads.value_or(1),
                                               .seconds = command.seconds / 2,
                                               .profile = true});
  const auto secondsOf = [](const nlohmann::ordered_json& timed) {
    return timed.at("median_ms").get<double>() / 1e3;
  };
  model.timing = {times.at("variant"), times.at("threads"), times.at("runs"), secondsOf(times),
                  times.at("peak_multiply_adds_per_second")};
  for (size_t index = 0; index < model.kernels.size(); ++index)
    model.kernels[index].seconds = secondsOf(times.at("kernels").at(index));
}

std::string whyNotTimeable(const Target& target) {
  if (target.architecture == Architecture::Cuda)
    return "a GPU's peak is not measured; 'graft bench --profile' times its launches";
  const auto runsHere = [](const Variant& variant) {
    return (variant.features & ~graftProcessorFeatures()) == 0;
  };
  if (std::ranges::none_of(target.variants, runsHere) ||
      target.architecture != parseTarget("host").architecture)
    return fmt::format("this machine cannot run code for {}", target.name);
  return "";
}

std::string nameOfPrecision(DType dtype) {
  return std::ranges::find(precisions, dtype, [](const auto& named) { return named.second; })
      ->first;
}

} // namespace

std::string reportOnModel(const ReportCommand& command) {
  if (!command.data.empty())
    fail("--data is for the page on training runs; the page on a model reads no labelled pictures");
  training::refuseFileOfRun(command.output);
  const CompileOptions options = compileOptions(command.model);
  Module module = loadModel(command.model);
  runPass("autodiff", module);
  ModelView model{.name = options.name,
                  .source = command.model.source,
                  .disabledFusions = command.model.disabledFusions};
  const size_t entry = chooseEntry(module, command.entry, model);
  model.layers = nameLayers(module, std::next(module.entries.begin(), entry)->graph);

  Trace trace;
  LibraryImage image = compileAndTrace(std::move(module), options, &trace);
  const Target& target = trace.target;
  model.isForGpu = target.architecture == Architecture::Cuda;
  model.target = options.target + (model.isForGpu ? " " + options.cudaArchitecture : "");
  model.precision = nameOfPrecision(image.precision);
  // Entries repeat each other's.
  for (const std::string& remark : trace.remarks)
    if (std::ranges::count(model.remarks, remark) == 0)
      model.remarks.push_back(remark);
  addKernels(model, trace.entries[entry]);
  addBlocks(model, trace.entries[entry]);
  addSizes(model, image, image.entries[entry]);

  model.whyUntimed = whyNotTimeable(target);
  if (model.whyUntimed.empty()) {
    addTimes(model, std::move(image), command);
    const auto variant =
        std::ranges::find(target.variants, model.timing.value().variant, &Variant::name);
    addFloors(model, trace.entries[entry], *variant, options.precision);
  } else {
    note("nothing was timed: " + model.whyUntimed);
  }
  return modelPage(model);
}

} // namespace graft
