#include "codegen/link/cuda_library.h"

#include "codegen/link/cuda_source.h"
#include "codegen/link/elf_tools.h"
#include "codegen/link/header.h"
#include "codegen/link/manifest_of.h"
#include "codegen/link/names.h"
#include "codegen/link/nvcc.h"
#include "codegen/link/self_check.h"
#include "runtime/error.h"

#include <fmt/format.h>

namespace graft {
namespace {

namespace fs = std::filesystem;

/// Bytes by file name.
using Files = std::map<std::string, std::string>;

constexpr std::string_view makefileMark = "# Written by Graft.";

constexpr std::string_view makefileTemplate =
    R"({mark} `make` builds the libraries with CUDA 12.2 or later.
NVCC ?= nvcc
OBJCOPY ?= objcopy
ARCH = {architecture}
FLAGS = {flags}

.PHONY: all clean
.DELETE_ON_ERROR:
.SUFFIXES:

all: lib{name}.so lib{name}.a

# nvcc gives even anonymous namespaces global symbols, so objcopy makes all but the calls local.
{name}.o: {name}.cu {name}.weights
	$(NVCC) $(FLAGS) -c {name}.cu -o $@
	$(OBJCOPY) --remove-section=.group --wildcard --keep-global-symbol='{name}_*' $@

lib{name}.so: {name}.o
	$(NVCC) $(FLAGS) {sharedFlags} $< -o $@

lib{name}.a: {name}.o
	$(AR) rcs $@ $<

clean:
	$(RM) {name}.o lib{name}.so lib{name}.a {name}_check
)";

constexpr std::string_view checkRulesTemplate = R"(
# Compares the library with Graft's reference interpreter on this machine's GPU, and times it.
.PHONY: check
check: {name}_check
	./{name}_check

{name}_check: {name}_check.cu {name}.h lib{name}.a
	$(NVCC) $(FLAGS) {name}_check.cu lib{name}.a -o $@
)";

/// The CUDA runtime is linked in, and must not be exported. The device linker has nothing to do but
/// record the toolkit's path.
std::vector<std::string> sharedFlags(const std::string& name) {
  return {"-shared", "-nodlink", "-Xlinker",
          fmt::format("--exclude-libs=ALL,-soname=lib{}.so", name)};
}

std::string printMakefile(const LibraryImage& image, bool withCheck) {
  return fmt::format(
             makefileTemplate, fmt::arg("name", image.name), fmt::arg("mark", makefileMark),
             fmt::arg("architecture", cudaArchitectureOf(image)),
             fmt::arg("flags", fmt::to_string(fmt::join(nvccFlags("$(ARCH)"), " "))),
             fmt::arg("sharedFlags", fmt::to_string(fmt::join(sharedFlags(image.name), " ")))) +
         (withCheck ? fmt::format(checkRulesTemplate, fmt::arg("name", image.name)) : "");
}

/// Every other file bears the model's name, but this one could be the user's.
void refuseForeignMakefile(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_regular_file(file, ignored) && !readBytes(file).starts_with(makefileMark))
    fail("{} was not written by Graft and would be replaced; compile into another folder",
         file.string());
}

void addLibraries(const LibraryImage& image, Files& files) {
  const TemporaryFolder scratch;
  const std::string source = image.name + ".cu", object = image.name + ".o";
  const std::string shared = fmt::format("lib{}.so", image.name);
  for (const std::string& name : {source, image.name + ".weights"})
    writeBytes(scratch.path() / name, files.at(name));
  const std::string architecture = cudaArchitectureOf(image);
  runNvcc("compiling " + source, scratch.path(), architecture, {"-c", source, "-o", object});
  const std::string objectBytes =
      exportOnly({object, readBytes(scratch.path() / object)}, exportedSymbols(image, image.name));
  writeBytes(scratch.path() / object, objectBytes);
  std::vector<std::string> linking = sharedFlags(image.name);
  linking.insert(linking.end(), {object, "-o", shared});
  runNvcc("linking " + shared, scratch.path(), architecture, linking);
  files[shared] = readBytes(scratch.path() / shared);
  files[fmt::format("lib{}.a", image.name)] = makeArchive({object, objectBytes});
}

} // namespace

void writeCudaFiles(const LibraryImage& image, const fs::path& folder, const Module* reference,
                    bool build) {
  refuseForeignMakefile(folder / "Makefile");
  const std::string& name = image.name;
  Manifest manifest = manifestOf(image, cudaWorkspaceBytes(image));
  manifest.checksum = checksumOf(manifest, ""); // The library may be built later.
  Files files;
  files[name + ".h"] = printHeader(image);
  files[name + ".json"] = toJson(manifest);
  files[name + ".cu"] = printCudaSource(image, manifest.checksum);
  files[name + ".weights"] = cudaWeights(image);
  files["Makefile"] = printMakefile(image, reference != nullptr);
  if (reference) {
    SelfCheck check = makeSelfCheck(image, *reference);
    files[name + "_check.cu"] = std::move(check.source);
    files[name + ".check"] = std::move(check.data);
  }
  if (build)
    addLibraries(image, files);

  std::vector<NamedBytes> written;
  for (const auto& [file, bytes] : files)
    written.push_back({file, bytes});
  // Whatever was made from an earlier model would no longer match the header.
  std::vector<std::string> obsolete = {"lib" + name + ".so", "lib" + name + ".a", name + ".o",
                                       name + "_check",      name + "_check.cu",  name + ".check"};
  std::erase_if(obsolete, [&](const std::string& file) { return files.contains(file); });
  replaceFiles(folder, written, obsolete);
}

} // namespace graft
