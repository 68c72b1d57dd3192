#include "codegen/assemble.h"

#include "codegen/describe.h"
#include "codegen/stages/in_place.h"
#include "compiler/trial.h"
#include "passes/fusion/kernels.h"

#include <functional>

namespace graft {
namespace {

using Operand = LibraryImage::Operand;

/// A hash of the bytes, and their count.
using Fingerprint = std::pair<size_t, size_t>;

Fingerprint fingerprintOf(const Array& value) {
  const std::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                               value.bytes().size());
  return {std::hash<std::string_view>()(bytes), bytes.size()};
}

uint64_t append(std::vector<std::byte>& section, std::span<const std::byte> bytes) {
  const size_t offset = section.size();
  section.insert(section.end(), bytes.begin(), bytes.end());
  section.resize(roundUp(std::ssize(section), LibraryImage::alignment));
  return offset;
}

/// What a library's entries share.
class Library {
public:
  Library(const Module& module, Backend& backend, bool sharesPackings)
      : backend(backend), sharesPackings_(sharesPackings) {
    // Growing would copy them. Room that stays unused costs only addresses.
    int64_t weightBytes = 0;
    for (const Node* constant : module.main().nodesOf<op::Constant>())
      weightBytes += constant->result()->type.bytes() + 2 * LibraryImage::alignment;
    image.weights.reserve(weightBytes + weightBytes / 8);
    for (const auto& [name, state] : module.states) {
      if (name == op::indexFaultState)
        continue;
      const Array& value = state.initial.value;
      states[name] = {LibraryImage::States, append(image.initialStates, value.bytes())};
      image.states.push_back({{name, value.dtype(), value.shape()}, states[name].offset});
    }
    // Only the runtime sees this one.
    if (const auto fault = module.states.find(std::string(op::indexFaultState));
        fault != module.states.end())
      states[fault->first] = {LibraryImage::States,
                              append(image.initialStates, fault->second.initial.value.bytes())};
  }

  /// Weights lie in the order that they are first read, and equal ones lie once.
  Operand addWeights(const Array& value) {
    std::vector<std::byte>& weights = image.weights;
    std::vector<uint64_t>& offsets = weightsByHash_[fingerprintOf(value)];
    for (uint64_t offset : offsets)
      if (std::ranges::equal(std::span(weights).subspan(offset, value.bytes().size()),
                             value.bytes()))
        return {LibraryImage::Weights, offset};
    return {LibraryImage::Weights, offsets.emplace_back(append(weights, value.bytes()))};
  }

  Program lower(const Node& fused) {
    Program program = backend.lower(fused);
    for (Buffer& buffer : program.buffers)
      if (sharesPackings_ && buffer.place == Buffer::Place::Constant)
        buffer.packings = &packings_[fingerprintOf(buffer.value)];
    return program;
  }

  Backend& backend;
  LibraryImage image;
  std::map<std::string, Operand> states;

private:
  std::map<Fingerprint, std::vector<uint64_t>> weightsByHash_;
  bool sharesPackings_;
  std::map<Fingerprint, std::set<Ints>> packings_;
};

class EntryAssembler {
public:
  EntryAssembler(Library& library, const Entry& entry, EntryTrace& trace, const Target* tracedFor)
      : library_(library), graph_(entry.graph), entry_{entry.name}, trace_(trace),
        tracedFor_(tracedFor) {}

  LibraryImage::Entry run() {
    bindArguments();
    for (const Node* read : graph_.nodesOf<op::Read>())
      readsOf_[read->as<op::Read>()->state].push_back(read);
    for (const Node& node : graph_.nodes())
      if (const auto* read = node.as<op::Read>())
        places_[node.result()] = library_.states.at(read->state);
      else if (node.is<op::Fused>() && node.result()->type.elements() > 0)
        addKernel(node);
    // Last, so that every read sees the state as it was.
    for (const Node* write : graph_.nodesOf<op::Write>())
      addWrite(*write);

    const MemoryPlan& arena = trace_.arena = planMemory(trace_.blocks, LibraryImage::alignment);
    for (LibraryImage::Step& step : entry_.steps)
      for (Operand& operand : step.operands)
        if (operand.base == LibraryImage::Arena)
          operand.offset = arena.offsets[operand.offset];
    int64_t& arenaBytes = library_.image.arenaBytes;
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
    trace_.blocks.push_back({buffer.bytes(), std::ssize(entry_.steps), 0});
    return {LibraryImage::Arena, trace_.blocks.size() - 1};
  }

  void addKernel(const Node& fused) {
    const Program program = library_.lower(fused);
    for (int64_t result = 0; result < std::ssize(fused.results); ++result)
      for (const Node* reader : readersOf(fused.result(result)))
        if (const auto* write = reader->as<op::Write>();
            write != nullptr && isFree(write->state, fused, program, result))
          places_[fused.result(result)] = library_.states.at(write->state);
    done_.insert(&fused);
    addSteps(describeKernel(fused, program), program, [&](const Buffer& buffer) {
      const Value* value = buffer.place == Buffer::Place::Operand ? fused.operands[buffer.number]
                                                                  : fused.result(buffer.number);
      if (!places_.contains(value))
        places_[value] = newBlock(buffer);
      return places_[value];
    });
    trace_.kernels.back().multipliesBytes = multipliesBytes(fused);
  }

  /// Whether a kernel's result can go straight into a state, since nothing needs the old value
  /// later.
  bool isFree(const std::string& state, const Node& fused, const Program& program, int64_t result) {
    for (const Node* read : readsOf_[state]) {
      const auto isLater = [&](const Node* reader) {
        return reader != &fused && !done_.contains(reader);
      };
      if (std::ranges::any_of(readersOf(read->result()), isLater))
        return false;
      for (int64_t operand = 0; operand < std::ssize(fused.operands); ++operand)
        if (fused.operands[operand] == read->result() && !canOverwrite(program, operand, result))
          return false;
    }
    return true;
  }

  void addWrite(const Node& write) {
    const std::string& state = write.as<op::Write>()->state;
    if (state == op::indexFaultState)
      entry_.indexFault = static_cast<int64_t>(library_.states.at(state).offset);
    const Value* value = throughViews(write.operands[0]);
    if (value->type.elements() == 0 || places_.at(value).base == LibraryImage::States)
      return;
    Buffer buffer = Buffer::of({value->type.dtype, {value->type.elements()}});
    Program program;
    Stage shape;
    const Index index = {shape.addAxis(buffer.elements)};
    buffer.place = Buffer::Place::Operand;
    const Access from{program.add(buffer), index};
    buffer.place = Buffer::Place::Result;
    program.stages = {copyStage(shape.axes, buffer.dtype, from, {program.add(buffer), index})};
    addSteps({.summary = "write " + toString(value->shape()), .sources = {state}}, program,
             [&](const Buffer& which) {
               return which.place == Buffer::Place::Operand ? places_.at(value)
                                                            : library_.states.at(state);
             });
  }

  /// Locates a kernel's operands and results.
  using PlaceOf = std::function<Operand(const Buffer&)>;

  Operand locate(const Buffer& buffer, const PlaceOf& placeOf) {
    switch (buffer.place) {
    case Buffer::Place::Constant:
      return library_.addWeights(buffer.value);
    case Buffer::Place::Temporary:
      return newBlock(buffer);
    case Buffer::Place::Counters:
      return {LibraryImage::States,
              append(library_.image.initialStates, std::vector<std::byte>(buffer.bytes()))};
    default:
      return placeOf(buffer);
    }
  }

  void addSteps(LibraryImage::Kernel kernel, const Program& program, const PlaceOf& placeOf) {
    const KernelSteps plan = library_.backend.plan(program, kernel.summary);
    kernel.firstStep = entry_.steps.size();
    kernel.stepCount = plan.steps.size();
    trace_.kernels.push_back(
        {kernel, tracedFor_ != nullptr ? workOf(program, *tracedFor_) : Work{}});
    entry_.kernels.push_back(std::move(kernel));
    std::map<size_t, Operand> located;
    for (const KernelSteps::Step& planned : plan.steps) {
      LibraryImage::Step step{planned.function, planned.tasks};
      for (size_t number : planned.arguments) {
        if (!located.contains(number))
          located[number] = locate(plan.buffers[number], placeOf);
        step.operands.push_back(located[number]);
        noteUse(located[number]);
      }

      entry_.steps.push_back(std::move(step));
    }
  }

  /// By the step that is about to be added.
  void noteUse(const Operand& operand) {
    KernelTrace& kernel = trace_.kernels.back();
    if (operand.base == LibraryImage::Arena) {
      trace_.blocks[operand.offset].last = std::ssize(entry_.steps);
      kernel.blocks.insert(operand.offset);
    } else if (operand.base >= LibraryImage::FirstArgument) {
      kernel.arguments.insert(operand.base - LibraryImage::FirstArgument);
    }
  }

  Library& library_;
  const Graph& graph_;
  LibraryImage::Entry entry_;
  EntryTrace& trace_;
  const Target* tracedFor_; ///< Null unless the trace is wanted.
  std::unordered_map<const Value*, Operand> places_;
  std::map<std::string, Nodes> readsOf_;
  std::set<const Node*> done_;
};

} // namespace

LibraryImage assemble(const Module& module, Backend& backend, const Ints& packingOrder,
                      Trace* trace) {
  Library library(module, backend, !packingOrder.empty());
  std::vector<EntryTrace> traces(module.entries.size());
  const Target* tracedFor = trace != nullptr ? &trace->target : nullptr;
  library.image.entries.resize(module.entries.size());
  for (const int64_t index : packingOrder.empty() ? firstAxes(module.entries.size()) : packingOrder)
    library.image.entries[index] =
        EntryAssembler(library, entryAt(module, index), traces[index], tracedFor).run();
  if (trace != nullptr)
    trace->entries = std::move(traces);
  return std::move(library.image);
}

} // namespace graft
