#pragma once

#include "compiler/interpreter.h"

// A trial is a list of calls, made in order from a module's initial state. `verify`,
// `opt --check` and a CUDA library's self-check put two forms of a model through the same trial.

namespace graft {

/// The name and type of each of an entry's inputs.
using Signature = std::vector<op::Input>;

Signature signatureOf(const Graph& entry);

/// Reals lie in [-1, 1), but for the targets, mask, rate and step of a training entry. One seed
/// gives the same arrays on every machine.
Arrays randomInputs(const Signature& signature, uint64_t seed);

/// The relative error that is allowed of kernels which store values in this type.
double defaultTolerance(DType precision);

struct Call {
  size_t entry;
  Arrays inputs;
};
using Calls = std::vector<Call>;
/// The outputs of each call.
using Results = std::vector<Arrays>;

bool writesState(const Module& module);
const Entry& entryAt(const Module& module, size_t index);

/// Every entry on random inputs: twice over if a call can change what the next one gives.
Calls randomCalls(const Module& module, uint64_t seed);
/// `observeLast` sees each value of the last call.
Results interpretCalls(const Module& module, std::span<const Call> calls,
                       const Interpreter::Observer& observeLast = {});

/// A last-place error can move a quantised value to the next level, and later layers make more of
/// that. This is a relative error that allows for it, or 0 if the module quantises nothing.
double toleranceForLevels(const Module& module, std::span<const Call> calls);

/// One output of one call.
struct Place {
  size_t call, output;
};

/// The first output for which `test(actual, expected)` holds.
std::optional<Place> findOutput(const Results& actual, const Results& expected,
                                const std::function<bool(const Array&, const Array&)>& test);
/// The first output whose relative error is over `tolerance`.
std::optional<Place> findMismatch(const Results& actual, const Results& expected, double tolerance);
const Node& outputNode(const Module& module, const Calls& calls, Place place);
/// Such as `output 'logits'`, with the entry and the call where there are several.
std::string describe(const Module& module, const Calls& calls, Place place);

} // namespace graft
