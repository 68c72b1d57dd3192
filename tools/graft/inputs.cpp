#include "tools/graft/inputs.h"

#include "runtime/error.h"
#include "tools/graft/npy.h"

#include <fmt/format.h>

#include <algorithm>

namespace graft {
namespace {

std::string describe(const Signature& signature) {
  std::vector<std::string> inputs;
  for (const op::Input& input : signature)
    inputs.push_back(fmt::format("'{}' {}", input.name, toString(input.type)));
  return inputs.empty() ? "no input" : fmt::format("{}", fmt::join(inputs, ", "));
}

Array fitShape(const Array& array, const op::Input& input, const std::string& file) {
  Shape batched = array.shape();
  batched.insert(batched.begin(), 1);
  const Shape& wanted = input.type.shape;
  if (array.shape() == wanted || batched == wanted)
    return array.reshaped(wanted);
  const bool misordered = std::ranges::is_permutation(array.shape(), wanted) ||
                          std::ranges::is_permutation(batched, wanted);
  fail("{} has shape {}, but input '{}' needs {}{}", file, toString(array.shape()), input.name,
       toString(wanted), misordered ? "; transpose its axes into that order" : "");
}

/// Raw pixels for a model that wants them normalised are a mistake, so kinds are not converted.
Array fitElements(const Array& array, const op::Input& input, const std::string& file) {
  const DType wanted = input.type.dtype;
  if (array.dtype() == wanted)
    return array;
  if (isFloat(array.dtype()) && isFloat(wanted))
    return Array::fromReals(wanted, array.shape(), array.reals());
  if (!isFloat(array.dtype()) && !isFloat(wanted)) {
    Array converted = Array::fromIntegers(wanted, array.shape(), array.integers());
    if (converted.reals() == array.reals())
      return converted;
  }
  fail("{} holds {}, but input '{}' needs {}; convert it with astype, scaled as the model expects",
       file, toString(array.dtype()), input.name, toString(wanted));
}

/// One file for each input, or an empty name where none was given.
std::vector<std::string> assignFiles(const Signature& signature,
                                     const std::vector<std::string>& options,
                                     std::string_view flag) {
  std::vector<std::string> files(signature.size()), unnamed;
  for (const std::string& option : options) {
    const auto input = std::ranges::find_if(
        signature, [&](const op::Input& named) { return option.starts_with(named.name + "="); });
    std::error_code ignored;
    if (option.empty() || option.ends_with('='))
      fail("{} {}: the file's name is missing", flag, option);
    if (input != signature.end()) {
      std::string& file = files[input - signature.begin()];
      if (!file.empty())
        fail("{} {}: '{}' is given twice", flag, option, input->name);
      file = option.substr(input->name.size() + 1);
    } else if (!option.contains('=') || std::filesystem::exists(option, ignored)) {
      unnamed.push_back(option);
    } else {
      fail("{} {}: there is no input '{}'; the model takes {}", flag, option,
           option.substr(0, option.find('=')), describe(signature));
    }
  }
  for (const std::string& file : unnamed) {
    const auto vacant = std::ranges::find(files, "");
    if (vacant == files.end())
      fail("{} {} is one too many; the model takes {}", flag, file, describe(signature));
    *vacant = file;
  }
  return files;
}

} // namespace

Type typeOf(const Manifest::Tensor& tensor) {
  const std::optional<DType> dtype = parseDType(tensor.dtype);
  if (!dtype)
    fail("the library's tensor '{}' has the unknown type '{}'; compile the model again",
         tensor.name, tensor.dtype);
  return {*dtype, tensor.shape};
}

Signature signatureOf(const Manifest::Entry& entry) {
  Signature signature;
  for (const Manifest::Tensor& input : entry.inputs)
    signature.push_back({input.name, typeOf(input)});
  return signature;
}

Arrays readInputs(const Signature& signature, const std::vector<std::string>& options,
                  const Arrays& defaults, const Ints& sampleBytes, std::string_view flag) {
  const std::vector<std::string> files = assignFiles(signature, options, flag);
  Arrays arrays;
  std::optional<int64_t> samples;
  for (size_t i = 0; i < files.size(); ++i) {
    op::Input input = signature[i];
    if (files[i].empty()) {
      if (defaults.empty())
        fail("input '{0}' {1} is missing; add {2} {0}=FILE.npy", input.name, toString(input.type),
             flag);
      arrays.push_back(defaults[i]);
      continue;
    }
    Array array = readNpy(files[i]);
    if (Shape& shape = input.type.shape; !sampleBytes.empty() && sampleBytes[i] != 0) {
      // Batches that were stacked, not joined.
      if (Shape given = array.shape(); given.size() == shape.size() + 1) {
        given[1] *= given[0];
        array = array.reshaped({given.begin() + 1, given.end()});
      }
      samples = samples.value_or(
          array.shape().size() == shape.size() ? ceilDiv(array.shape()[0], shape[0]) : 1);
      shape[0] *= *samples;
    }
    arrays.push_back(fitElements(fitShape(array, input, files[i]), input, files[i]));
  }
  return arrays;
}

} // namespace graft
