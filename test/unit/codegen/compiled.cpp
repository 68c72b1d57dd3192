#include "test/unit/codegen/compiled.h"

#include "codegen/compile.h"
#include "compiler/trial.h"

#include <gtest/gtest.h>

namespace graft {
namespace {

/// As a real of any width this is a NaN, so a stray read spoils the result too.
constexpr std::byte guard{0xff};
/// Leaves the arguments aligned for their elements, but not for a vector.
constexpr std::ptrdiff_t guardBytes = 264;

std::vector<std::byte> guarded(std::span<const std::byte> contents) {
  std::vector<std::byte> bytes(contents.size() + 2 * guardBytes, guard);
  std::ranges::copy(contents, bytes.begin() + guardBytes);
  return bytes;
}

std::filesystem::path compileInto(const std::filesystem::path& folder, const Module& module,
                                  const std::string& target) {
  compile(module, folder, {.target = target});
  return folder;
}

void expectClose(const Array& actual, const Array& expected, double tolerance) {
  if (!isFloat(expected.dtype())) {
    EXPECT_TRUE(actual == expected);
    return;
  }
  double magnitude = 0;
  for (double value : expected.reals())
    magnitude = std::max(magnitude, std::abs(value));
  const double scale = magnitude > 0 ? std::min(magnitude, 1.0) : 1;
  EXPECT_LE(relativeError(actual, expected) * scale, tolerance);
}

} // namespace

std::vector<std::string> runnableTargets() {
#ifdef __x86_64__
  return {"host", "x86-64-linux+avx2"};
#else
  return {"host"};
#endif
}

Compiled::Compiled(const Module& module, const std::string& target)
    : library_(compileInto(folder_.path(), module, target)) {
  for (const Node* output : module.main().outputs())
    outputs_.push_back(output->operands[0]->type);
}

Arrays Compiled::run(const Arrays& inputs, int threads) const {
  std::vector<std::vector<std::byte>> buffers;
  for (const Array& input : inputs)
    buffers.push_back(guarded(input.bytes()));
  for (const Type& type : outputs_)
    buffers.push_back(guarded(std::vector(type.bytes(), guard)));
  std::vector<void*> arguments;
  for (std::vector<std::byte>& buffer : buffers)
    arguments.push_back(buffer.data() + guardBytes);
  LoadedContext(library_, threads).run(0, arguments);

  Arrays arrays = inputs;
  for (const Type& type : outputs_) {
    const std::vector<std::byte>& buffer = buffers[arrays.size()];
    arrays.emplace_back(type.dtype, type.shape,
                        std::vector(buffer.begin() + guardBytes, buffer.end() - guardBytes));
  }
  for (size_t i = 0; i < arrays.size(); ++i)
    EXPECT_TRUE(buffers[i] == guarded(arrays[i].bytes())) << "a stray write at argument " << i;
  return {arrays.begin() + std::ssize(inputs), arrays.end()};
}

void expectMatchesInterpreter(const Module& module, double tolerance) {
  const Arrays inputs = randomInputs(signatureOf(module.main()), 0);
  const Arrays expected = Interpreter(module).run(module.main(), inputs);
  for (const std::string& target : runnableTargets()) {
    const Compiled compiled(module, target);
    const Arrays actual = compiled.run(inputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE("output " + std::to_string(i) + " on " + target);
      expectClose(actual[i], expected[i], tolerance);
    }
    EXPECT_TRUE(compiled.run(inputs, 3) == actual) << "three threads differ on " << target;
  }
}

} // namespace graft
