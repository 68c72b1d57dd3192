#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>
#include <cctype>

// Recurrent layers, unrolled. The products with the inputs of all steps are one matmul.

namespace graft::onnx {
namespace {

using Activation = std::function<Tensor(const Tensor&)>;

/// Hands out `activation_alpha` or `activation_beta`, to each activation that takes one in turn.
class Coefficients {
public:
  Coefficients(Call& call, std::string_view name)
      : values_(call.find<std::vector<double>>(name).value_or(std::vector<double>{})) {}

  double next(std::optional<double> usual = {}) {
    if (taken_ == values_.size() && !usual)
      fail("an activation lacks its alpha or beta");
    return taken_ < values_.size() ? values_[taken_++] : *usual;
  }

private:
  std::vector<double> values_;
  size_t taken_ = 0;
};

Activation activationOf(const std::string& given, Coefficients& alphas, Coefficients& betas) {
  static const std::map<std::string_view, Tensor (*)(const Tensor&)> plain = {
      {"relu", dsl::relu},
      {"sigmoid", dsl::sigmoid},
      {"softplus", dsl::softplus},
      {"softsign", dsl::softsign},
      {"tanh", dsl::tanh}};
  std::string name = given;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (plain.contains(name))
    return plain.at(name);
  if (name == "affine")
    return [a = alphas.next(), b = betas.next()](const Tensor& x) { return x * a + b; };
  if (name == "scaledtanh")
    return [a = alphas.next(), b = betas.next()](const Tensor& x) { return tanh(x * b) * a; };
  if (name == "hardsigmoid")
    return [a = alphas.next(0.2F), b = betas.next(0.5)](const Tensor& x) {
      return hardSigmoid(x, a, b);
    };
  if (name == "leakyrelu")
    return [a = alphas.next(0.01F)](const Tensor& x) { return leakyRelu(x, a); };
  if (name == "thresholdedrelu")
    return [a = alphas.next(1)](const Tensor& x) { return thresholdedRelu(x, a); };
  if (name == "elu")
    return [a = alphas.next(1)](const Tensor& x) { return elu(x, a); };
  fail("the activation '{}' is not supported", given);
}

/// One direction of a layer.
struct Cell {
  Call& call;
  Tensor weights, bias; ///< Of the hidden state: [hidden, gates * hidden] and [gates * hidden].
  std::optional<Tensor> peepholes;
  std::span<const Activation> activations;

  Tensor gate(size_t activation, const Tensor& x) const {
    const std::optional<double> bound = call.find<double>("clip");
    return activations[activation](bound ? clip(x, -*bound, *bound) : x);
  }
  Tensor recur(const Tensor& hidden) const { return matmul(hidden, weights) + bias; }
};

/// From the input's share of the gates and the states, the next states. The hidden one is first.
using Step = Tensors (*)(const Cell&, const Tensor&, const Tensors&);

Tensors simpleStep(const Cell& cell, const Tensor& fed, const Tensors& states) {
  return {cell.gate(0, fed + cell.recur(states[0]))};
}

Tensors gruStep(const Cell& cell, const Tensor& fed, const Tensors& states) {
  const Tensor& hidden = states[0];
  const Ints sizes{2 * hidden.size(1), hidden.size(1)};
  const Tensors feeds = split(fed, sizes, 1), weights = split(cell.weights, sizes, 1),
                biases = split(cell.bias, sizes, 0);
  const auto recur = [&](size_t part, const Tensor& x) {
    return matmul(x, weights[part]) + biases[part];
  };
  const auto [update, reset] = dsl::chunk<2>(cell.gate(0, feeds[0] + recur(0, hidden)), 1);
  const Tensor recalled =
      cell.call.flag("linear_before_reset") ? reset * recur(1, hidden) : recur(1, reset * hidden);
  return {(1 - update) * cell.gate(1, feeds[1] + recalled) + update * hidden};
}

Tensors lstmStep(const Cell& cell, const Tensor& fed, const Tensors& states) {
  enum Gate : uint8_t { Input, Output, Forget, Candidate };
  const Tensors sums = chunk(fed + cell.recur(states[0]), 4, 1);
  const auto opening = [&](Gate gate, const Tensor& memory) {
    return cell.gate(0, cell.peepholes ? sums[gate] + chunk(*cell.peepholes, 3, 0)[gate] * memory
                                       : sums[gate]);
  };
  const Tensor input = opening(Input, states[1]);
  const Tensor forget = cell.call.flag("input_forget") ? 1 - input : opening(Forget, states[1]);
  const Tensor memory = forget * states[1] + input * cell.gate(1, sums[Candidate]);
  return {opening(Output, memory) * cell.activations[2](memory), memory};
}

struct Kind {
  Step step;
  int64_t gates;
  size_t states;
  Names activations;
};

class Layer {
public:
  Layer(Call& call, Kind kind)
      : call_(call), kind_(std::move(kind)), x_(inLayout(widened(call.inputOfRank(0, 3)))),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        hidden_(call.integer("hidden_size", call.input(2).size(-1))) {
    checkUnrolledSteps(x_.size(0));
    if (x_.size(0) == 0)
      fail("its sequence is empty");
    readActivations();
  }

  Tensors run() {
    std::vector<Tensors> outputs(1 + kind_.states);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const Tensors own = runDirection(direction);
      for (size_t index = 0; index < own.size(); ++index)
        outputs[index].push_back(cast(own[index], call_.input(0).dtype()));
    }
    const Tensor all = stack(outputs[0], 1);
    Tensors results{call_.flag("layout") ? permute(all, {2, 0, 1, 3}) : all};
    for (const Tensors& last : std::span(outputs).subspan(1))
      results.push_back(inLayout(stack(last, 0)));
    return results;
  }

private:
  enum Input : uint8_t { Weights = 1, HiddenWeights, Biases, Lengths, FirstState, Peepholes = 7 };

  /// To or from the layout that has the batch first, if the node uses that.
  Tensor inLayout(const Tensor& x) { return call_.flag("layout") ? transpose(x, 0, 1) : x; }

  void readActivations() {
    Names usual;
    for (int64_t direction = 0; direction < directions_; ++direction)
      usual.insert(usual.end(), kind_.activations.begin(), kind_.activations.end());
    const Names names = call_.find<Names>("activations").value_or(usual);
    if (names.size() < usual.size())
      fail("it has {} activations, but needs {}", names.size(), usual.size());
    Coefficients alphas(call_, "activation_alpha"), betas(call_, "activation_beta");
    for (const std::string& name : names)
      activations_.push_back(activationOf(name, alphas, betas));
  }

  /// One direction's part of an input.
  Tensor partOf(size_t index, int64_t direction, Shape shape) {
    shape.insert(shape.begin(), directions_);
    return widened(elementAt(call_.inputOfShape(index, shape), 0, direction));
  }

  Tensors firstStates(int64_t direction) {
    Tensors states(kind_.states, filled(call_.scope(), x_.dtype(), {x_.size(1), hidden_}, 0));
    Shape shape{directions_, x_.size(1), hidden_};
    if (call_.flag("layout"))
      std::swap(shape[0], shape[1]);
    for (size_t index = 0; index < states.size(); ++index)
      if (call_.hasInput(FirstState + index))
        states[index] = widened(
            elementAt(inLayout(call_.inputOfShape(FirstState + index, shape)), 0, direction));
    return states;
  }

  /// The hidden state of every step, and then each last state.
  Tensors runDirection(int64_t direction) {
    const int64_t width = elementCount({kind_.gates, hidden_}), length = x_.size(0);
    const auto [inputBias, hiddenBias] =
        dsl::chunk<2>(call_.hasInput(Biases) ? partOf(Biases, direction, {2 * width})
                                             : filled(call_.scope(), x_.dtype(), {2 * width}, 0),
                      0);
    const Tensor rows = reshape(x_, {length * x_.size(1), x_.size(2)});
    const Tensor fed = reshape(
        matmul(rows, transpose(partOf(Weights, direction, {width, x_.size(2)}))) + inputBias,
        {length, x_.size(1), width});
    Cell cell{call_,
              transpose(partOf(HiddenWeights, direction, {width, hidden_})),
              hiddenBias,
              {},
              std::span(activations_).subspan(direction * kind_.activations.size())};
    if (kind_.step == lstmStep && call_.hasInput(Peepholes))
      cell.peepholes = partOf(Peepholes, direction, {3 * hidden_});

    const bool backwards = direction == 1 || direction_ == "reverse";
    Tensors states = firstStates(direction), history;
    for (int64_t count = 0; count < length; ++count) {
      const int64_t time = backwards ? length - 1 - count : count;
      const Tensors next = kind_.step(cell, elementAt(fed, 0, time), states);
      history.push_back(whileRunning(time, next[0], 0));
      for (size_t index = 0; index < states.size(); ++index)
        states[index] = whileRunning(time, next[index], states[index]);
    }
    if (backwards)
      std::ranges::reverse(history);
    states.insert(states.begin(), stack(history, 0));
    return states;
  }

  /// `value` for the samples whose sequence reaches `time`, and `otherwise` for the rest.
  Tensor whileRunning(int64_t time, const Tensor& value, const dsl::Operand& otherwise) {
    if (!call_.hasInput(Lengths))
      return value;
    const Tensor lengths = unsqueeze(call_.inputOfShape(Lengths, {x_.size(1)}), {1});
    return where(greater(lengths, static_cast<double>(time)), value, otherwise);
  }

  Call& call_;
  Kind kind_;
  Tensor x_; ///< [steps, batch, features]
  std::string_view direction_;
  int64_t directions_, hidden_;
  std::vector<Activation> activations_;
};

Results importRnn(Call& call) { return Layer(call, {simpleStep, 1, 1, {"Tanh"}}).run(); }
Results importGru(Call& call) { return Layer(call, {gruStep, 3, 1, {"Sigmoid", "Tanh"}}).run(); }
Results importLstm(Call& call) {
  return Layer(call, {lstmStep, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}).run();
}

} // namespace

OpTable recurrentOps() { return {{"GRU", importGru}, {"LSTM", importLstm}, {"RNN", importRnn}}; }

} // namespace graft::onnx
