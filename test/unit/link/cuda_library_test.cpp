// What is written and built for CUDA. Nothing here runs a kernel, and any GPU is hidden.

#include "compiler/text.h"
#include "runtime/loader.h"
#include "test/unit/link/fixture.h"

#include <fmt/core.h>

#include <cstdlib>

namespace graft {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* scaleKernel =
    R"(__global__ void scale(const float* __restrict__ x, const float* __restrict__ by, float* __restrict__ y) {
  y[position()] = x[position()] * *by;
}
)";

/// Multiplies by 3 twice.
LibraryImage cudaImage(const std::string& name, int64_t batch = 2) {
  const Array three = Array::filled(DType::F32, {}, 3);
  using enum LibraryImage::Base;
  LibraryImage image = {
      .name = name,
      .target = {.name = "cuda", .architecture = Architecture::Cuda, .gpu = {.capability = 87}},
      .functions = {{{"scale", scaleKernel, 32}}},
      .prelude = "#include <cuda_fp16.h>\n\nnamespace {\n"
                 "__device__ int position() { return blockIdx.x * 32 + threadIdx.x; }\n}\n",
      .weights = {three.bytes().begin(), three.bytes().end()},
      .arenaBytes = batch * 32 * 4};
  image.entries = {{.name = "run",
                    .inputs = {{"stream", DType::F32, {batch, 32}}},
                    .outputs = {{"y", DType::F32, {batch, 32}}},
                    .steps = {{0, batch, {{FirstArgument, 0}, {Weights, 0}, {Arena, 0}}},
                              {0, batch, {{Arena, 0}, {Weights, 0}, {FirstArgument + 1, 0}}}},
                    .kernels = {{"mul", {"gating"}, {"a\n#error b", "joins lines\\"}, 0, 0, 2}}}};
  return image;
}

Module reference(int64_t batch = 2) {
  return parseModule(fmt::format(R"(graft 1 entry "run" {{
      %x = input {{name = "stream"}} : f32[{},32]
      %nine = constant 9 : f32[]
      %y = mul(%x, %nine)
      output(%y) {{name = "y"}} }})",
                                 batch),
                     "reference");
}

/// Sets a variable of the environment for as long as it lives.
class Setting {
public:
  Setting(const char* name, const char* value) : name(name) {
    if (const char* current = std::getenv(name))
      before = current;
    setenv(name, value, 1);
  }
  ~Setting() { before ? setenv(name, before->c_str(), 1) : unsetenv(name); }

private:
  const char* name;
  std::optional<std::string> before;
};

class CudaLibrary : public InFolder {
protected:
  void writeWithoutNvcc(const LibraryImage& image, const Module* model = nullptr) const {
    const Setting path("PATH", folder.c_str()), nvcc("NVCC", "");
    writeLibrary(image, folder, model);
  }

  Setting noGpu{"CUDA_VISIBLE_DEVICES", ""};
};

const auto saysThereIsNoGpu = AnyOf(HasSubstr("no NVIDIA driver"), HasSubstr("finds no GPU"));

TEST_F(CudaLibrary, TwoModelsShareAC99ProgramAndExportOnlyTheirOwnNames) {
  writeLibrary(cudaImage("one"), folder);
  writeLibrary(cudaImage("two"), folder);
  EXPECT_EQ(inFolder("llvm-nm -gUj libone.a | grep -v -e ^one_ -e ^$ | cat"), "one.o:\n");
  EXPECT_EQ(inFolder("llvm-nm -DUj libone.so | grep -v ^one_ | cat"), "");
  EXPECT_THAT(inFolder("llvm-readelf -d libone.so"),
              Not(AnyOf(HasSubstr("stdc++"), HasSubstr("libcu"))));
  EXPECT_EQ(inFolder("grep -laF -e /tmp/ -e .graft- -e /usr/ -e \"$PWD\" * | cat"), "");

  writeBytes(folder / "main.c", R"(#include "one.h"
    #include "two.h"
    #include <stdio.h>
    int main(void) {
      static char workspace[4096];
      one_context *first = (one_context *)workspace;
      two_context *second;
      puts(one_error_string(one_create(&first, 0, NULL)));
      puts(one_error_string(one_ERROR_CUDA + 1));
      return first != NULL || two_create(&second, -1, workspace + 1) == two_SUCCESS ||
             two_run_device(second, NULL, NULL, NULL) != two_ERROR_NULL_ARGUMENT;
    })");
  inFolder("gcc -std=c99 -pedantic -Wall -Wextra -Werror -c main.c");
  for (const char* link : {"nvcc main.o libone.a libtwo.a", "gcc main.o -L. -lone -ltwo"}) {
    const std::string said = inFolder(fmt::format("{} && LD_LIBRARY_PATH=. ./a.out", link));
    EXPECT_THAT(said, saysThereIsNoGpu);
    EXPECT_THAT(said, HasSubstr("invalid argument"));
  }
}

TEST_F(CudaLibrary, MakefileBuildsWhatTheLoaderAccepts) {
  const Module model = reference();
  writeWithoutNvcc(cudaImage("net"), &model);
  EXPECT_THAT([&] { LoadedLibrary library(folder); }, refusesWith("libnet.so has not been built"));
  EXPECT_THAT(inFolder("make all net_check"), Not(HasSubstr("warning")));
  EXPECT_EQ(inFolder("llvm-nm -gUj net.o | grep -v ^net_ | cat"), "");
  EXPECT_THAT(inFolder("! make check"), saysThereIsNoGpu);
  const LoadedLibrary library(folder);
  EXPECT_EQ(library.workspaceBytes(7), library.manifest().workspaceBytes);
  EXPECT_THAT([&] { LoadedContext context(library, 1); },
              testing::ThrowsMessage<std::runtime_error>(saysThereIsNoGpu));

  inFolder("cp libnet.so earlier");
  writeWithoutNvcc(cudaImage("net", 4));
  EXPECT_EQ(inFolder("LC_ALL=C ls"), "Makefile\nearlier\nnet.cu\nnet.h\nnet.json\nnet.weights\n");
  inFolder("mv earlier libnet.so");
  EXPECT_THAT([&] { LoadedLibrary other(folder); }, refusesWith("does not belong with net.json"));
  inFolder("truncate -s -1 libnet.so");
  EXPECT_THAT([&] { LoadedLibrary cut(folder); }, refusesWith("cut short"));
  inFolder("sed -i s/512/256/ net.json");
  EXPECT_THAT([&] { loadManifest(folder); }, refusesWith("damaged"));
}

TEST_F(CudaLibrary, BuildsWithNothingInIt) {
  LibraryImage image = {.name = "net", .target = cudaImage("net").target, .functions = {{}}};
  image.entries = {{.name = "run"}};
  writeCudaSources(image, folder);
  EXPECT_THAT(inFolder("make libnet.a && llvm-nm libnet.a"), HasSubstr("T net_run_device"));
}

TEST_F(CudaLibrary, SelfCheckDoesNotGrowWithTheBatch) {
  const Module model = reference(64);
  writeWithoutNvcc(cudaImage("net", 64), &model);
  EXPECT_EQ(std::filesystem::file_size(folder / "net.check"), 2 * 2 * 32 * 4);
}

TEST_F(CudaLibrary, FailureLeavesEarlierFiles) {
  writeWithoutNvcc(cudaImage("net"));
  const std::string before = inFolder("echo old > libnet.so && cksum *");
  LibraryImage broken = cudaImage("net");
  broken.prelude += "#error not a kernel\n";
  EXPECT_THAT([&] { writeLibrary(broken, folder); }, refusesWith("not a kernel"));
  EXPECT_EQ(inFolder("cksum *"), before);

  inFolder("rm net.weights && mkdir net.weights");
  EXPECT_THAT([&] { writeWithoutNvcc(cudaImage("net", 4)); }, refusesWith("net.weights"));
  EXPECT_EQ(readBytes(folder / "libnet.so"), "old\n");
}

TEST_F(CudaLibrary, KeepsAUsersMakefile) {
  writeBytes(folder / "Makefile", "all:\n");
  EXPECT_THAT([&] { writeCudaSources(cudaImage("net"), folder); },
              refusesWith("not written by Graft"));
}

TEST_F(CudaLibrary, RefusesEntryNamesThatItsOwnCallsTake) {
  LibraryImage image = cudaImage("net");
  image.entries.push_back(image.entries.front());
  for (const char* name : {"run_device", "call_device", "checksum", "ERROR_CUDA"}) {
    image.entries[1].name = name;
    EXPECT_THAT([&] { writeCudaSources(image, folder); }, refusesWith("is taken")) << name;
  }
}

} // namespace
} // namespace graft
