#include "compiler/limits.h"
#include "frontend/arranging.h"
#include "frontend/fourier.h"
#include "frontend/indexing.h"
#include "frontend/onnx/call.h"

#include <cmath>
#include <numbers>

// Transforms are computed in double, which keeps a quiet bin right beside a loud one.

namespace graft::onnx {
namespace {

Tensor signalOf(Call& call) {
  const Tensor x = call.input(0);
  if (x.rank() < 2 || x.size(-1) < 1 || x.size(-1) > 2)
    fail("the last axis of {} must hold a real part, and may hold an imaginary one",
         toString(x.shape()));
  return cast(x, DType::F64);
}

int64_t positive(int64_t value, std::string_view what) {
  if (value < 1 || value > maxElements)
    fail("its {} is {}, but must be from 1 to {}", what, value, maxElements);
  return value;
}

/// Cuts the signal, or adds zeros.
Tensor withLength(const Tensor& x, int64_t length) { return pad(x, -2, 0, length - x.size(-2)); }

Tensor forward(const Tensor& x, bool oneSided) {
  if (oneSided && x.size(-1) == 2)
    fail("a complex signal has no one-sided transform");
  return fourierTransform(x, oneSided ? x.size(-2) / 2 + 1 : x.size(-2));
}

Tensor inverse(const Tensor& x, int64_t length, bool oneSided) {
  Tensor spectrum = withLength(x, oneSided ? length / 2 + 1 : length);
  if (oneSided) {
    // A bin's mirror image adds as much to the real part as the bin does.
    const int64_t mirrored = (length - 1) / 2;
    const Tensor counts =
        pad(filled(x.scope(), x.dtype(), {mirrored, 1}, 2), 0, 1, length / 2 - mirrored, 1);
    spectrum = withLength(spectrum * counts, length);
  }
  const Tensor y = fourierTransform(spectrum, length, true) / static_cast<double>(length);
  return oneSided ? slice(y, -1, 0, 1) : y;
}

Results importDft(Call& call) {
  const Tensor x = signalOf(call);
  const int64_t axis = x.axis(call.opset() < 20  ? call.integer("axis", 1)
                              : call.hasInput(2) ? call.oneInteger(2)
                                                 : -2);
  if (axis == x.rank() - 1)
    fail("the last axis holds the parts of a number, and cannot be transformed");
  const bool isInverse = call.flag("inverse"), oneSided = call.flag("onesided");
  const int64_t usual = isInverse && oneSided ? 2 * (x.size(axis) - 1) : x.size(axis);
  const int64_t length = positive(call.hasInput(1) ? call.oneInteger(1) : usual, "length");
  const Tensor moved = transpose(x, axis, -2);
  const Tensor y =
      isInverse ? inverse(moved, length, oneSided) : forward(withLength(moved, length), oneSided);
  return cast(transpose(y, axis, -2), call.input(0).dtype());
}

Results importStft(Call& call) {
  // PyTorch leaves out a real signal's last axis.
  const Tensor x =
      call.input(0).rank() == 2 ? unsqueeze(cast(call.input(0), DType::F64), {2}) : signalOf(call);
  const int64_t step = positive(call.oneInteger(1), "step");
  const int64_t length = positive(call.hasInput(3)   ? call.oneInteger(3)
                                  : call.hasInput(2) ? call.input(2).size(0)
                                                     : x.size(1),
                                  "frame length");
  if (x.rank() != 3 || length > x.size(1))
    fail("frames of {} do not suit a signal of {}", length, toString(x.shape()));
  const Tensor starts =
      countTo(call.scope(), (x.size(1) - length) / step + 1) * static_cast<double>(step);
  const Tensor positions =
      reshape(starts, {1, -1, 1, 1}) + unsqueeze(countTo(call.scope(), length), {1});
  Tensor frames = gatherAt(unsqueeze(x, {1}), 2, positions);
  if (call.hasInput(2))
    frames = frames * unsqueeze(cast(call.inputOfShape(2, {length}), x.dtype()), {1});
  return cast(forward(frames, call.flag("onesided", true)), call.input(0).dtype());
}

/// A sum of cosines of 0, 1, 2, ... periods.
Results cosineWindow(Call& call, std::initializer_list<double> amplitudes) {
  const int64_t size = call.oneInteger(0);
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  std::vector<double> values(computedElementCount({size}));
  for (int64_t index = 0; index < size; ++index) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(index) / period;
    for (double periods = 0; const double amplitude : amplitudes)
      values[index] += amplitude * std::cos(periods++ * angle);
  }
  return call.scope().constant(
      Array::fromReals(call.elementType("output_datatype", DType::F32), {size}, values));
}

Results importHannWindow(Call& call) { return cosineWindow(call, {0.5, -0.5}); }
Results importBlackmanWindow(Call& call) { return cosineWindow(call, {0.42, -0.5, 0.08}); }

Results importHammingWindow(Call& call) {
  if (call.opset() < 29)
    return cosineWindow(call, {25.0 / 46, -21.0 / 46});
  return cosineWindow(call, {call.real("alpha", 0.54F), -call.real("beta", 0.46F)});
}

Results importMelWeightMatrix(Call& call) {
  constexpr double knee = 700; // In hertz. Mels are in proportion to log(1 + hertz / knee).
  const int64_t bands = positive(call.oneInteger(0), "number of bands"),
                length = positive(call.oneInteger(1), "length");
  const auto number = [&](size_t index) { return cast(call.scalarInput(index), DType::F64); };
  const Tensor lowest = log1p(number(3) / knee), highest = log1p(number(4) / knee);
  const Tensor steps =
      countTo(call.scope(), bands + 2, DType::F64) / static_cast<double>(bands + 2);
  const Tensor hertz = expm1(lowest + steps * (highest - lowest)) * knee;
  const Tensor edges = floor(hertz * static_cast<double>(length + 1) / number(2));
  const Tensor left = slice(edges, 0, 0, bands), peak = slice(edges, 0, 1, bands),
               right = slice(edges, 0, 2, bands);
  const Tensor bin = unsqueeze(countTo(call.scope(), length / 2 + 1, DType::F64), {1});
  const Tensor slopes =
      where(less(bin, peak), (bin - left) / (peak - left), (right - bin) / (right - peak));
  return cast(where(equal(bin, peak), 1, relu(slopes)),
              call.elementType("output_datatype", DType::F32));
}

} // namespace

OpTable signalOps() {
  return {
      {"BlackmanWindow", importBlackmanWindow},   {"DFT", importDft},
      {"HammingWindow", importHammingWindow},     {"HannWindow", importHannWindow},
      {"MelWeightMatrix", importMelWeightMatrix}, {"STFT", importStft},
  };
}

} // namespace graft::onnx
