#include "models/training/adapt.h"

#include "frontend/layer_names.h"
#include "frontend/onnx/export.h"
#include "frontend/onnx/import.h"
#include "frontend/rebatch.h"
#include "frontend/submodel.h"
#include "models/builtin.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft::training {
namespace {

/// The axis of an image's height, which its width follows. Refuses what is no batch of RGB images.
size_t heightAxisOf(const std::string& input, const Shape& shape) {
  if (shape.size() != 4 || (shape[1] != 3 && shape[3] != 3))
    fail("input '{}' is {}, but a classifier takes [batch, 3, height, width] or [batch, height, "
         "width, 3]",
         input, toString(shape));
  return shape[1] == 3 ? 2 : 1;
}

/// The x of `x - log(sum(exp(x)))`, less any shift by its maximum, in that form or in
/// `logSoftmax`'s.
Value* underLogSoftmax(Value* value) {
  const auto operandOf = [](const Value* result, size_t index, auto isWanted) {
    return result != nullptr && isWanted(*result->producer) ? result->producer->operands[index]
                                                            : nullptr;
  };
  const auto is = [](ScalarOp kind) { return [kind](const Node& node) { return node.is(kind); }; };
  const auto reduces = [](const Node& node) { return node.is<op::Reduce>(); };
  const Value* shifted = operandOf(value, 0, is(ScalarOp::Sub));
  const Value* logarithm = operandOf(value, 1, is(ScalarOp::Sub));
  const Value* terms = operandOf(operandOf(logarithm, 0, is(ScalarOp::Log)), 0, reduces);
  if (const Value* excess = operandOf(logarithm, 0, is(ScalarOp::Log1p)))
    terms = operandOf(operandOf(operandOf(excess, 0, is(ScalarOp::Add)), 0, reduces), 2,
                      is(ScalarOp::Select));
  const Value* summed = operandOf(terms, 0, is(ScalarOp::Exp));
  return summed == shifted ? operandOf(shifted, 0, is(ScalarOp::Sub)) : nullptr;
}

Value* beforeReshapes(Value* value) {
  while (value->producer->is<op::Reshape>())
    value = value->producer->operands[0];
  return value;
}

/// Makes the output the logits, where it is their probabilities. Gives the name of what it dropped.
std::string_view dropSquashing(Graph& graph) {
  Node& output = *std::ranges::find_if(graph.nodes(), &Node::is<op::Output>);
  Value* value = beforeReshapes(output.operands[0]);
  Value* logits = underLogSoftmax(value);
  std::string_view dropped = "log-softmax";
  if (value->producer->is(ScalarOp::Log))
    value = beforeReshapes(value->producer->operands[0]);
  if (const Node& last = *value->producer; last.is<op::Softmax>() || last.is(ScalarOp::Sigmoid)) {
    logits = last.operands[0];
    dropped = mnemonicOf(last.op);
  }
  if (logits == nullptr)
    return {};
  Graph::setOperand(output, 0, logits);
  graph.removeDeadNodes();
  return dropped;
}

void checkPorts(const Module& model) {
  const Graph& graph = model.main();
  if (model.entries.size() != 1 || graph.inputs().size() != 1 || graph.outputs().size() != 1)
    fail("a classifier has one entry, one input and one output, but the model has {}, {} and {}",
         model.entries.size(), graph.inputs().size(), graph.outputs().size());
  const Node &input = *graph.inputs()[0], &output = *graph.outputs()[0];
  const Type &image = input.result()->type, &scores = output.operands[0]->type;
  heightAxisOf(input.as<op::Input>()->name, image.shape);
  if (image.dtype != DType::F32 || scores.dtype != DType::F32)
    fail("the model takes {} and gives {}, but training is in f32; export it with that type",
         toString(image.dtype), toString(scores.dtype));
  const auto longAxes = std::ranges::count_if(scores.shape, [](int64_t size) { return size != 1; });
  if (scores.elements() == 0 || longAxes > (image.shape[0] == 1 ? 1 : 2) ||
      !activationsOf(graph).contains(output.operands[0]))
    fail("{} is {}, not one score for each class of each picture", output.describe(),
         toString(scores.shape));
}

} // namespace

Module untrainedBuiltin(std::string_view name, const Dims& dims, uint64_t seed) {
  Module model = buildBuiltin(name, dims, seed);
  std::set<std::string> all;
  for (const auto& [state, value] : model.states)
    all.insert(state);
  if (const std::optional<Initialisation> scheme = initialisationOf(name))
    initialise(model, all, seed, *scheme);
  return model;
}

Module importClassifier(const std::filesystem::path& file, const ImageSize& size,
                        const NoteSink& note) {
  std::string resized;
  const auto sizeInput = [&](const std::string& input, const Shape& declared) {
    const size_t height = heightAxisOf(input, declared), width = height + 1;
    Shape shape = declared;
    shape[0] = std::max<int64_t>(shape[0], 1);
    shape[height] = size.height == 0 ? shape[height] : size.height;
    shape[width] = size.width == 0 ? shape[width] : size.width;
    if (elementCount(shape) == 0)
      fail("input '{}' has no fixed height and width, so give the pictures' size: --dim height=N "
           "--dim width=N",
           input);
    if (declared[height] != 0 &&
        (shape[height] != declared[height] || shape[width] != declared[width]))
      resized = fmt::format("; the file was made for pictures of {}x{}, not {}x{}",
                            declared[height], declared[width], shape[height], shape[width]);
    return shape;
  };
  Module model;
  try {
    model = importTrainableOnnx(file, sizeInput);
  } catch (const Error& error) {
    fail("{}{}", error.what(), resized);
  }
  try {
    return asClassifier(model, size.batch, [&](const std::string& text) {
      if (note)
        note(fmt::format("{}: {}", file.string(), text));
    });
  } catch (const Error& error) {
    fail("{}: {}{}", file.string(), error.what(), resized);
  }
}

Module asClassifier(const Module& model, int64_t batch, const NoteSink& note) {
  checkPorts(model);
  Module body = model;
  const std::string_view dropped = dropSquashing(body.main());
  body.main() = rebatch(body.main(), batch);
  Shape shape = imageShape(body);
  const bool channelsLast = shape[1] != 3;
  if (channelsLast)
    shape = permuted(shape, {0, 3, 1, 2});
  Module result = wrapped(model, shape, [&](const dsl::Tensor& image) {
    const dsl::Tensor input = channelsLast ? permute(image, {0, 2, 3, 1}) : image;
    return reshape(call(image.scope(), body, {input}).outputs[0], {batch, -1});
  });
  if (note && !dropped.empty())
    note(fmt::format("its final {} is dropped, so the trained model gives logits", dropped));
  if (note && channelsLast)
    note("its input has channels last; the trained model takes [batch, 3, height, width]");
  return result;
}

void reinitialise(Module& model, const std::vector<std::string>& layers, uint64_t seed) {
  initialise(model, statesOf(model, layers), seed);
}

void setStates(Module& model, const std::map<std::string, Array>& trained) {
  std::map<std::string, State> states = model.states;
  for (auto& [name, state] : states) {
    const auto found = trained.find(name);
    if (found == trained.end())
      continue;
    if (!found->second.type().matches(state.initial.value.type()))
      fail("the trained '{}' is {}, but the model's is {}", name, toString(found->second.type()),
           toString(state.initial.value.type()));
    state.initial = {found->second};
  }
  model.states = std::move(states);
}

void exportClassifier(const Module& model, const std::filesystem::path& file) {
  exportOnnx(model, file, OnnxForm::Trainable);
}

} // namespace graft::training
