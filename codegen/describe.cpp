#include "codegen/describe.h"

#include "codegen/plan/winograd.h"
#include "compiler/node_facts.h"

#include <fmt/format.h>

namespace graft {
namespace {

int64_t multiplyAddsOf(const Program& program) {
  int64_t count = 0;
  for (const Stage& stage : program.stages)
    if (stage.isContraction())
      count += stage.points();
  return count;
}

} // namespace

std::string layerName(const Node& node) {
  const auto* conv = node.as<op::Conv>();
  if (conv == nullptr)
    return std::string(mnemonicOf(node.op));
  const Shape& weights = node.operands[1]->shape();
  const std::string stride =
      conv->window.stride(0) > 1 ? fmt::format("/{}", conv->window.stride(0)) : "";
  if (conv->groups == 1 && hasOneTap(node))
    return "pointwise" + stride;
  return fmt::format("{}{}{}", conv->groups > 1 && weights[1] == 1 ? "depthwise" : "conv",
                     fmt::join(weights.begin() + 2, weights.end(), "x"), stride);
}

LibraryImage::Kernel describeKernel(const Node& fused, const Program& program) {
  const op::Fused& op = *fused.as<op::Fused>();
  LibraryImage::Kernel kernel{.fusions = op.fusions};
  std::vector<std::string> layers;
  for (const Node& node : op.region->nodes()) {
    if (!node.computes())
      continue;
    if (!node.isElementwise())
      layers.push_back(layerName(node));
    if (!node.source.empty() &&
        std::ranges::find(kernel.sources, node.source) == kernel.sources.end())
      kernel.sources.push_back(node.source);
  }
  if (layers.empty())
    layers = {"elementwise"};
  kernel.summary = fmt::format("{} {}", fmt::join(layers, "+"), toString(fused.result()->shape()));
  kernel.multiplyAdds = multiplyAddsOf(program);
  return kernel;
}

bool multipliesBytes(const Node& fused) {
  return std::ranges::any_of(fused.as<op::Fused>()->region->nodes(), &Node::isWide);
}

Work workOf(Program program, const Target& target) {
  if (target.architecture != Architecture::Cuda)
    useWinograd(program, target.variants.front().lanes());
  // A slice or a lookup touches only a part of its buffer.
  std::map<size_t, int64_t> touched;
  for (const Stage& stage : program.stages)
    for (const Access* access : stage.accesses())
      touched[access->buffer] += stage.points();
  Work work{multiplyAddsOf(program)};
  for (const auto& [number, elements] : touched) {
    const Buffer& buffer = program.buffers[number];
    const int64_t bytes = std::min(elements, buffer.elements) * byteWidth(buffer.dtype);
    if (buffer.place == Buffer::Place::Constant)
      work.weightBytes += bytes;
    else if (buffer.place == Buffer::Place::Operand || buffer.place == Buffer::Place::Result)
      work.tensorBytes += bytes;
  }
  return work;
}

} // namespace graft
