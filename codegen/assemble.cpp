#include "codegen/assemble.h"

#include "codegen/describe.h"
#include "codegen/stages/lower.h"
#include "passes/memory_plan.h"

#include <functional>

namespace graft {
namespace {

using Operand = LibraryImage::Operand;

uint64_t append(std::vector<std::byte>& section, std::span<const std::byte> bytes) {
  const size_t offset = section.size();
  section.insert(section.end(), bytes.begin(), bytes.end());
  section.resize(roundUp(std::ssize(section), LibraryImage::alignment));
  return offset;
}

/// What a library's entries share.
class Library {
public:
  Library(const Module& module, const Target& target) {
    assembly.image.target = target;
    for (const auto& [name, state] : module.states)
      states[name] = {LibraryImage::States,
                      append(assembly.image.initialStates, state.initial.value.bytes())};
  }

  /// Weights lie in the order that they are first read, and equal ones lie once.
  Operand addWeights(const Array& value) {
    const std::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                                 value.bytes().size());
    std::vector<std::byte>& weights = assembly.image.weights;
    std::vector<uint64_t>& offsets =
        weightsByHash_[{std::hash<std::string_view>()(bytes), bytes.size()}];
    for (uint64_t offset : offsets)
      if (std::ranges::equal(std::span(weights).subspan(offset, bytes.size()), value.bytes()))
        return {LibraryImage::Weights, offset};
    return {LibraryImage::Weights, offsets.emplace_back(append(weights, value.bytes()))};
  }

  size_t addFunction(Nest nest) {
    const auto [found, isNew] = functions_.try_emplace(
        printNest(nest, assembly.image.target.variants.front()), functions_.size());
    assembly.image.scratchBytes = std::max(assembly.image.scratchBytes, nest.scratchBytes);
    if (isNew) {
      for (Buffer& buffer : nest.program.buffers)
        buffer.value = {};
      assembly.nests.push_back(std::move(nest));
    }
    return found->second;
  }

  Assembly assembly;
  std::map<std::string, Operand> states;

private:
  std::map<std::pair<size_t, size_t>, std::vector<uint64_t>> weightsByHash_;
  std::map<std::string, size_t> functions_;
};

class EntryAssembler {
public:
  EntryAssembler(Library& library, const Entry& entry)
      : library_(library), graph_(entry.graph), entry_{entry.name} {}

  LibraryImage::Entry run() {
    bindArguments();
    for (const Node& node : graph_.nodes())
      if (const auto* read = node.as<op::Read>())
        places_[node.result()] = library_.states.at(read->state);
      else if (node.is<op::Fused>() && node.result()->type.elements() > 0)
        addKernel(node);
    // Last, so that every read sees the state as it was.
    for (const Node* write : graph_.nodesOf<op::Write>())
      addWrite(*write);

    const MemoryPlan arena = planMemory(blocks_, LibraryImage::alignment);
    for (LibraryImage::Step& step : entry_.steps)
      for (Operand& operand : step.operands)
        if (operand.base == LibraryImage::Arena)
          operand.offset = arena.offsets[operand.offset];
    int64_t& arenaBytes = library_.assembly.image.arenaBytes;
    arenaBytes = std::max(arenaBytes, arena.bytes);
    return std::move(entry_);
  }

private:
  void bindArguments() {
    uint64_t base = LibraryImage::FirstArgument;
    const auto bind = [&](const std::string& name, const Value* value, auto& tensors) {
      tensors.push_back({name, value->type.dtype, value->shape()});
      places_[value] = {base++, 0};
    };
    for (const Node* input : graph_.inputs())
      bind(input->as<op::Input>()->name, input->result(), entry_.inputs);
    for (const Node* output : graph_.outputs())
      bind(output->as<op::Output>()->name, output->operands[0], entry_.outputs);
  }

  /// Until the arena is planned, an offset in it is the number of a block.
  Operand newBlock(const Buffer& buffer) {
    blocks_.push_back({buffer.bytes(), std::ssize(entry_.steps), 0});
    return {LibraryImage::Arena, blocks_.size() - 1};
  }

  void addKernel(const Node& fused) {
    const Program program = lowerToStages(fused);
    addSteps(describeKernel(fused, program), program, [&](const Buffer& buffer) {
      const Value* value = buffer.place == Buffer::Place::Operand ? fused.operands[buffer.number]
                                                                  : fused.result(buffer.number);
      if (!places_.contains(value))
        places_[value] = newBlock(buffer);
      return places_[value];
    });
  }

  void addWrite(const Node& write) {
    const Value* value = write.operands[0];
    if (value->type.elements() == 0)
      return;
    Buffer buffer = Buffer::of({value->type.dtype, {value->type.elements()}});
    Program program;
    Stage shape;
    const Index index = {shape.addAxis(buffer.elements)};
    buffer.place = Buffer::Place::Operand;
    const Access from{program.add(buffer), index};
    buffer.place = Buffer::Place::Result;
    program.stages = {copyStage(shape.axes, buffer.dtype, from, {program.add(buffer), index})};
    const std::string& state = write.as<op::Write>()->state;
    addSteps({.summary = "write " + toString(value->shape()), .sources = {state}}, program,
             [&](const Buffer& which) {
               return which.place == Buffer::Place::Operand ? places_.at(value)
                                                            : library_.states.at(state);
             });
  }

  /// `placeOf` locates the kernel's operands and results.
  void addSteps(LibraryImage::Kernel kernel, const Program& program,
                const std::function<Operand(const Buffer&)>& placeOf) {
    Plan plan = planKernel(program, library_.assembly.image.target);
    kernel.firstStep = entry_.steps.size();
    kernel.stepCount = plan.nests.size();
    entry_.kernels.push_back(std::move(kernel));
    std::map<size_t, Operand> located;
    for (Nest& nest : plan.nests) {
      LibraryImage::Step step{.tasks = nest.tasks()};
      for (size_t number : nest.arguments) {
        const Buffer& buffer = plan.buffers[number];
        if (!located.contains(number))
          located[number] = buffer.place == Buffer::Place::Constant
                                ? library_.addWeights(buffer.value)
                            : buffer.place == Buffer::Place::Temporary ? newBlock(buffer)
                                                                       : placeOf(buffer);
        step.operands.push_back(located[number]);
        if (step.operands.back().base == LibraryImage::Arena)
          blocks_[step.operands.back().offset].last = std::ssize(entry_.steps);
      }
      step.function = library_.addFunction(std::move(nest));
      entry_.steps.push_back(std::move(step));
    }
  }

  Library& library_;
  const Graph& graph_;
  LibraryImage::Entry entry_;
  std::unordered_map<const Value*, Operand> places_;
  std::vector<Lifetime> blocks_;
};

} // namespace

Assembly assemble(const Module& module, const Target& target) {
  Library library(module, target);
  for (const Entry& entry : module.entries)
    library.assembly.image.entries.push_back(EntryAssembler(library, entry).run());
  return std::move(library.assembly);
}

} // namespace graft
