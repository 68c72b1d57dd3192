#include "codegen/link/link.h"

#include "codegen/link/cuda_library.h"
#include "codegen/link/elf_tools.h"
#include "codegen/link/header.h"
#include "codegen/link/imports.h"
#include "codegen/link/manifest_of.h"
#include "codegen/link/names.h"
#include "codegen/link/nvcc.h"
#include "codegen/link/picture_calls.h"
#include "codegen/link/tables.h"
#include "runtime/embedded/objects.h"
#include "runtime/embedded/workspace.h"
#include "runtime/error.h"

#include <deque>
#include <limits>
#include <utility>

namespace graft {
namespace {

/// x86-64 code reaches data by signed 32-bit offsets, and some room must stay for the code.
constexpr size_t maxDataBytes = size_t{2000} << 20;

/// The runtime trusts its tables.
void checkImage(const LibraryImage& image) {
  checkLibraryName(image.name);
  publicCalls(image); // Refuses entries' names.
  const bool isCuda = image.target.architecture == Architecture::Cuda;
  if (image.functions.empty() ||
      image.functions.size() != (isCuda ? 1 : image.target.variants.size()))
    fail("cannot link {}: it needs one list of functions for each variant", image.name);
  if (size_t bytes = image.weights.size() + image.initialStates.size(); bytes > maxDataBytes)
    fail("{} has {} MiB of weights, and a library holds at most {} MiB", image.name, bytes >> 20,
         maxDataBytes >> 20);
  if (const int64_t bytes = std::ssize(image.weights) + workspaceBytesForOneThread(image) +
                            GraftMaxThreads * image.scratchBytes;
      image.target.architecture == Architecture::Armv7 && bytes > int64_t{maxDataBytes})
    fail("{} is too large for 32-bit addresses; compile it for aarch64-linux, or with a smaller "
         "batch",
         image.name);
  for (const LibraryImage::Entry& entry : image.entries) {
    size_t bases = LibraryImage::FirstArgument + entry.inputs.size() + entry.outputs.size();
    for (const LibraryImage::Step& step : entry.steps) {
      bool valid = step.tasks >= 0 && step.tasks <= std::numeric_limits<int32_t>::max();
      for (const auto& functions : image.functions)
        valid &= step.function < functions.size();
      for (const LibraryImage::Operand& operand : step.operands)
        valid &= operand.base < bases;
      if (!valid)
        fail("cannot link {}: step {} of '{}' has a function, operand or task count out of range",
             image.name, &step - entry.steps.data(), entry.name);
    }
  }
}

/// Leaves a kernel one global symbol. Otherwise the linker could serve one variant with a helper
/// function that was compiled for another.
std::string isolateKernel(const LibraryImage::Function& function, const std::string& newName) {
  NamedBytes object = {"kernel " + function.symbol, function.object};
  for (const std::string& symbol : undefinedSymbols(object)) {
    const Import* import = findImport(symbol);
    if (!(import && import->openToKernels) && symbol != "_GLOBAL_OFFSET_TABLE_" &&
        !symbol.starts_with("__aeabi_"))
      fail("cannot link {}: it needs '{}', which is not available to kernels", object.name, symbol);
  }
  return exportOnly(object, {{function.symbol, newName}});
}

std::vector<NamedBytes> embeddedObjects(const LibraryImage& image) {
  // In the order of `Architecture`.
  const std::array runtimes = {x86RuntimeObject, armRuntimeObject, armv7RuntimeObject,
                               androidRuntimeObject};
  const std::array pictures = {x86PictureObject, armPictureObject, armv7PictureObject,
                               androidPictureObject};
  const auto which = static_cast<size_t>(image.target.architecture);
  std::vector<NamedBytes> objects = {{"runtime.o", runtimes.at(which)}};
  if (pictureCallsOf(image))
    objects.push_back({"pictures.o", pictures.at(which)});
  if (image.target.architecture == Architecture::Armv7)
    objects.push_back({"builtins.o", armv7BuiltinsObject});
  return objects;
}

/// The runtime, the kernels and the tables as one relocatable object.
std::string combineObjects(const LibraryImage& image) {
  std::vector<NamedBytes> inputs = embeddedObjects(image);
  std::deque<std::string> objects;
  auto add = [&](std::string object) {
    inputs.push_back({fmt::format("{}.o", inputs.size()), objects.emplace_back(std::move(object))});
  };
  for (size_t variant = 0; variant < image.functions.size(); ++variant)
    for (size_t index = 0; index < image.functions[variant].size(); ++index)
      add(isolateKernel(image.functions[variant][index], linkedName(image, variant, index)));
  add(emitTables(image));
  return std::string(runLinker({"--relocatable"}, inputs).bytes);
}

/// Stand-ins for the system's libraries, by name. They give the linker each import's home and
/// version.
std::map<std::string, std::string> stubLibraries(Architecture architecture) {
  std::map<std::string, std::map<std::string_view, std::string>> symbolsByLibraryAndVersion;
  for (const Import& import : allImports())
    symbolsByLibraryAndVersion[std::string(import.home(architecture))]
                              [import.version(architecture)] += fmt::format("{}; ", import.symbol);

  std::string stubs = emitImportStubs(architecture);
  std::map<std::string, std::string> libraries;
  for (const auto& [library, versions] : symbolsByLibraryAndVersion) {
    std::string script;
    for (const auto& [version, symbols] : versions)
      script += fmt::format("{} {{ global: {}{}}};\n", version, symbols,
                            script.empty() ? "local: *; " : "");
    libraries[library] = runLinker({"--shared", "--soname=" + library},
                                   {{"stubs.o", stubs}, {"stubs.versions", script}})
                             .bytes;
  }
  return libraries;
}

MappedFile linkShared(const std::filesystem::path& object, const std::string& soname,
                      Architecture architecture) {
  std::map<std::string, std::string> stubs = stubLibraries(architecture);
  std::vector<NamedBytes> inputs;
  inputs.reserve(stubs.size());
  for (const auto& [name, bytes] : stubs)
    inputs.push_back({name, bytes});
  // Binding now keeps the dynamic linker out of the first run. ARM's pages may be 16 KB.
  const bool hasSmallPages =
      architecture == Architecture::X86_64 || architecture == Architecture::Armv7;
  return runLinker({"--shared", "--soname=" + soname, "--no-undefined", "--as-needed",
                    "--eh-frame-hdr", "--discard-locals", "-znow", "-znoexecstack",
                    hasSmallPages ? "-zcommon-page-size=4096" : "-zcommon-page-size=16384"},
                   inputs, object);
}

/// Takes the weights out of the image.
void writeObject(LibraryImage& image, const std::filesystem::path& file) {
  const std::string code =
      exportOnly({image.name, combineObjects(image)}, exportedSymbols(image, "NAME"));
  std::vector<std::byte> weights = std::exchange(image.weights, {});
  weights.resize(weights.size() + LibraryImage::alignment);
  writeWithSection({image.name, code},
                   {std::string(weightsSection),
                    {reinterpret_cast<const char*>(weights.data()), weights.size()}},
                   file);
}

void writeCpuFiles(LibraryImage image, const std::filesystem::path& folder) {
  const std::string header = printHeader(image);
  Manifest manifest = manifestOf(image, workspaceBytesForOneThread(image));

  // Both libraries are made from this one object, so they cannot differ.
  const TemporaryFolder scratch;
  const std::filesystem::path object = scratch.path() / (image.name + ".o");
  writeObject(image, object);
  const std::string sharedName = fmt::format("lib{}.so", image.name);
  const MappedFile shared = linkShared(object, sharedName, image.target.architecture);
  const std::string archive = makeArchive({object.filename(), MappedFile(object).bytes});
  manifest.libraryBytes = std::ssize(shared.bytes);
  manifest.checksum = checksumOf(manifest, shared.bytes);
  replaceFiles(folder, {{sharedName, shared.bytes},
                        {fmt::format("lib{}.a", image.name), archive},
                        {image.name + ".h", header},
                        {image.name + ".json", toJson(manifest)}});
}

} // namespace

void writeLibrary(LibraryImage image, const std::filesystem::path& folder,
                  const Module* reference) {
  checkImage(image);
  if (image.target.architecture == Architecture::Cuda)
    writeCudaFiles(image, folder, reference, /*build=*/findNvcc().has_value());
  else
    writeCpuFiles(std::move(image), folder);
}

void writeCudaSources(const LibraryImage& image, const std::filesystem::path& folder) {
  checkImage(image);
  writeCudaFiles(image, folder, nullptr, /*build=*/false);
}

} // namespace graft
