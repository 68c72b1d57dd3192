#pragma once

#include "codegen/target.h"
#include "compiler/batch_sizes.h"
#include "runtime/classifier.h"

#include <cstddef>
#include <optional>

namespace graft {

/// Only a training module has this state. The names of its gradients start with it.
constexpr std::string_view sampleCountState = "gradient:";

/// Everything that goes into a library, before it is linked.
struct LibraryImage {
  /// Where an operand lies. The numbers index the table of addresses that a kernel is given.
  enum Base : uint8_t {
    Weights,      ///< `weights`, read-only.
    Arena,        ///< `arenaBytes` of the workspace, which last for one call.
    States,       ///< The context's copy of `initialStates`, which lasts as long as it does.
    FirstArgument ///< Then the entry's inputs, and then its outputs.
  };

  struct Operand {
    uint64_t base;
    uint64_t offset; ///< In bytes.
  };

  /// One call of a function, shared between threads. Each step ends before the next begins.
  /// The function is
  ///   int32_t f(const uint64_t *bases, const Operand *operands, void *scratch,
  ///             int32_t first_task, int32_t end_task);
  /// A thread calls it once, with a range that is not empty and `scratchBytes` of its own. The
  /// result means nothing.
  struct Step {
    size_t function; ///< Index into each list of `functions`.
    int64_t tasks;
    std::vector<Operand> operands;
  };

  /// One fused op, for profiles: a run of steps.
  struct Kernel {
    std::string summary;              ///< Such as `conv+depthwise+reduce [1,96,14,14]`.
    std::vector<std::string> fusions; ///< The patterns that formed it.
    std::vector<std::string> sources; ///< Names of nodes in the user's model.
    int64_t multiplyAdds;
    size_t firstStep, stepCount;
  };

  struct Tensor {
    std::string name;
    DType dtype;
    Shape shape;
  };

  /// A part of `initialStates` that the library's user can read and write, dense and row-major.
  struct State {
    Tensor tensor;
    uint64_t offset;
  };

  struct Entry {
    std::string name;
    std::vector<Tensor> inputs, outputs;
    std::vector<Step> steps;
    std::vector<Kernel> kernels;
    /// The offset among the states of an `int32_t` that a call sets if an index is out of range,
    /// and otherwise clears. Negative if the entry checks no index.
    int64_t indexFault = -1;
  };

  /// For CUDA, `object` is the source of a `__global__` function named `symbol`. It takes one typed
  /// pointer for each operand, and is launched with one block of `threads` for each task.
  struct Function {
    std::string symbol;
    std::string object; ///< A position-independent ELF object that defines the symbol.
    int64_t threads = 0;
  };

  /// Weights, arena, states and scratch start on a multiple of this, and may be read (but not
  /// written) up to this many bytes past their ends.
  static constexpr int64_t alignment = 64;

  std::string name;
  Target target;
  std::vector<std::vector<Function>> functions; ///< One list for each of the target's variants.
  /// For CUDA: source that the functions need before them, `#include` lines and all.
  std::string prelude;
  DType precision = DType::F32;
  std::vector<Entry> entries;
  std::optional<BatchSizes> batches;
  std::vector<std::byte> weights;
  std::vector<std::byte> initialStates; ///< Zeros, outside `states`.
  std::vector<State> states;            ///< In the order of their names, and of their offsets.
  int64_t arenaBytes = 0;
  int64_t scratchBytes = 0;
  std::optional<Classifier> classifier;
  std::optional<Classifier> teacher; ///< Where an entry takes `teacher_image`.
  std::optional<int64_t> parameters; ///< Of a classifier, unless this is its training library.
};

} // namespace graft
