#include "codegen/link/self_check.h"

#include "codegen/link/fewer_samples.h"
#include "codegen/link/names.h"
#include "compiler/trial.h"
#include "passes/pipeline.h"
#include "runtime/cuda/texts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

/// Rounding can put a value on the other side of an activation's corner, which changes its slope.
constexpr double gradientTolerance = 2e-2;
/// A state that should be zero holds only rounding, so it is measured against this share of the
/// largest of its kind.
constexpr double leastShare = 1e-2;

using States = std::map<std::string, Array>;

/// As runtime/cuda/check.cu spells it.
std::string_view encodingOf(DType dtype) {
  if (dtype == DType::BF16)
    return "BrainFloat";
  return isFloat(dtype) ? "Float" : isSignedInteger(dtype) ? "Signed" : "Unsigned";
}

/// One step, at a rate that moves the weights by far more than their tolerance.
Calls trainingCalls(const Module& module) {
  Calls calls = randomCalls(module, 0);
  calls.resize(module.entries.size());
  for (auto& [entry, inputs] : calls) {
    const Signature signature = signatureOf(entryAt(module, entry).graph);
    for (size_t i = 0; i < inputs.size(); ++i)
      if (signature[i].name == "learning_rate")
        inputs[i] = Array::filled(inputs[i].dtype(), inputs[i].shape(), 0.01);
  }
  return calls;
}

/// Also gives the states that the call wrote.
Arrays interpret(Interpreter& interpreter, const Graph& entry, const Arrays& inputs,
                 States& written) {
  return interpreter.run(entry, inputs, [&](const Value& value, const Array& array) {
    for (const Node* user : value.users)
      if (const auto* write = user->as<op::Write>())
        written[write->state] = array;
  });
}

double rootMeanSquare(const Array& array) {
  double sum = 0;
  for (double value : array.reals())
    sum += std::isfinite(value) ? value * value : 0;
  return std::sqrt(sum / static_cast<double>(std::max<int64_t>(array.size(), 1)));
}

/// Such as `gradient:`, or nothing for a model's own states.
std::string_view kindOf(std::string_view state) { return state.substr(0, state.rfind(':') + 1); }

class CheckWriter {
public:
  CheckWriter(const LibraryImage& image, double forLevels) : image_(image), forLevels_(forLevels) {}

  void addCall(const Call& call, const Arrays& outputs, const States& written) {
    const LibraryImage::Entry& entry = image_.entries[call.entry];
    const std::string inputRows = addTensors(entry.inputs, call.inputs, "input");
    const std::string outputRows = addTensors(entry.outputs, outputs, "output");
    table_ += fmt::format("    {{\"{}\", {}, {{{}\n      }}, {{{}\n      }}, {{{}\n      }}}},\n",
                          entry.name, call.entry, inputRows, outputRows, addStates(written));
  }

  SelfCheck finish() {
    return {fmt::format("{}\nstd::vector<Call> modelCalls() {{\n  return {{\n{}  }};\n}}\n",
                        replaceAll(cudaCheckText, "NAME", image_.name), table_),
            std::move(data_)};
  }

private:
  double toleranceOf(DType dtype) const {
    return std::max({defaultTolerance(image_.precision), defaultTolerance(dtype), forLevels_});
  }

  std::string addRow(std::string_view name, const Type& type, const Array& array, double tolerance,
                     double leastSize) {
    std::span<const std::byte> bytes = array.bytes();
    if (!bytes.empty() && std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes))
      bytes = bytes.first(1);
    const size_t offset = data_.size();
    data_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return fmt::format("\n        {{{}, {}, {}, {}, {}, {}, {}, {:e}}},", stringLiteral(name),
                       encodingOf(type.dtype), byteWidth(type.dtype), type.bytes(), offset,
                       bytes.size(), tolerance, leastSize);
  }

  std::string addTensors(const std::vector<LibraryImage::Tensor>& tensors, const Arrays& arrays,
                         std::string_view role) {
    std::string rows;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const auto& [name, dtype, shape] = tensors[i];
      rows += addRow(parameterName(name, role), {dtype, shape}, arrays[i], toleranceOf(dtype), 0);
    }
    return rows;
  }

  std::string addStates(const States& written) {
    std::map<std::string_view, double> largest;
    for (const auto& [name, array] : written)
      if (name != sampleCountState)
        largest[kindOf(name)] = std::max(largest[kindOf(name)], rootMeanSquare(array));
    std::string rows;
    for (const auto& [name, array] : written) {
      const bool isGradient = name.starts_with(sampleCountState) && name != sampleCountState;
      rows += addRow(name, array.type(), array,
                     isGradient ? gradientTolerance : toleranceOf(array.dtype()),
                     leastShare * largest[kindOf(name)]);
    }
    return rows;
  }

  const LibraryImage& image_;
  double forLevels_;
  std::string table_, data_;
};

} // namespace

SelfCheck makeSelfCheck(const LibraryImage& image, Module reference) {
  // The interpreter's time and the file's size then do not grow with the batch.
  for (Entry& entry : reference.entries)
    if (std::optional<Graph> fewer = withFewerSamples(entry.graph))
      entry.graph = std::move(*fewer);
  runPass("autodiff", reference, {});

  const bool trains = reference.states.contains(std::string(sampleCountState));
  Interpreter interpreter(reference);
  const Calls calls = trains ? trainingCalls(reference) : randomCalls(reference, 0);
  CheckWriter writer(image, toleranceForLevels(reference, calls));
  for (const Call& call : calls) {
    States written;
    const Arrays outputs =
        interpret(interpreter, entryAt(reference, call.entry).graph, call.inputs, written);
    writer.addCall(call, outputs, written);
  }
  return writer.finish();
}

} // namespace graft
