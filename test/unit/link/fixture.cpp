#include "test/unit/link/fixture.h"

#include <fmt/core.h>

#include <cstdio>
#include <span>

namespace graft {
namespace {

std::vector<std::byte> toBytes(const std::vector<float>& values) {
  auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

} // namespace

std::string shell(const std::string& command) {
  FILE* pipe = popen(fmt::format("PATH='{}':$PATH; ({}) 2>&1", LLVM_TOOLS, command).c_str(), "r");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;)
    output += static_cast<char>(c);
  EXPECT_EQ(pclose(pipe), 0) << command << '\n' << output;
  return output;
}

std::string kernelObject(Architecture architecture, const std::string& options) {
  // With debug information, so that the object holds paths for the linker to drop.
  return shell(
      fmt::format("clang --target={} -fno-unwind-tables -O1 -g -fPIC {} -c '{}/kernels.c' -o -",
                  platformOf(architecture).triple, options, TEST_SOURCES));
}

LibraryImage smallImage(const std::string& name, Architecture architecture, float scale) {
  LibraryImage image = {.name = name,
                        .weights = toBytes({2, scale, scale, scale, scale}),
                        .initialStates = toBytes({10}),
                        .states = {{{"count", DType::F32, {1}}, 0}},
                        .arenaBytes = 16,
                        .scratchBytes = 16};
  if (architecture == Architecture::X86_64)
    image.target = {"x86-64-linux",
                    architecture,
                    {{"avx512", GraftAvx2 | GraftAvx512, 64}, {"avx2", GraftAvx2, 32}}};
  else if (architecture == Architecture::Armv7)
    image.target = {"armv7-linux", architecture, {{"neon", GraftNeon | GraftArmv7, 16}}};
  else
    image.target = {"aarch64-linux", architecture, {{"neon", GraftNeon, 16}}};
  for (const Variant& variant : image.target.variants) {
    std::string object =
        kernelObject(architecture, fmt::format("-DVARIANT_TAG={}", variant.vectorBytes));
    image.functions.push_back(
        {{"multiply", object}, {"reversedPower", object}, {"report", object}});
  }

  using enum LibraryImage::Base;
  image.entries = {
      {.name = "run",
       .inputs = {{"image", DType::F32, {1, 4}}},
       .outputs = {{"logits", DType::F32, {4}}},
       .steps = {{0, 4, {{FirstArgument, 0}, {Weights, 4}, {Arena, 0}}},
                 {1, 4, {{Arena, 0}, {Weights, 0}, {FirstArgument + 1, 0}}}},
       .kernels = {{"mul+pow [4]", {"gating"}, {"/block/Mul"}, 4, 0, 2}}},
      {.name = "report",
       .outputs = {{"values", DType::F32, {3}}},
       .steps = {{2, 1, {{States, 0}, {FirstArgument, 0}}}}},
  };
  return image;
}

LibraryImage smallHostImage(const std::string& name, float scale) {
#if defined(__x86_64__)
  return smallImage(name, Architecture::X86_64, scale);
#else
  return smallImage(name, Architecture::AArch64, scale);
#endif
}

} // namespace graft
