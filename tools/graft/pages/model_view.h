#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace graft {

/// What the page on a model shows of one entry. Layers and kernels refer to each other by place.
struct ModelView {
  /// Neighbouring nodes that have one name in the user's model.
  struct Layer {
    /// In rising weight, and then the two that only bound the graph.
    enum class Kind : uint8_t { View, Elementwise, Other, Product, Input, Output };

    std::string name;       ///< No other layer has it.
    std::string operations; ///< Such as `depthwise3x3/2`.
    std::string type;       ///< Of its last node.
    Kind kind = Kind::View;
    std::set<size_t> operands; ///< Earlier layers.
    std::set<size_t> kernels;  ///< Those that compute some of it.
  };

  struct Kernel {
    std::string summary;
    std::vector<std::string> fusions;
    int64_t multiplyAdds = 0, weightBytes = 0, tensorBytes = 0;
    size_t firstStep = 0, stepCount = 0;
    std::set<size_t> operands;        ///< Earlier kernels.
    std::set<size_t> inputs, outputs; ///< Layers.
    double seconds = 0, arithmeticFloor = 0, memoryFloor = 0;

    double floor() const { return std::max(arithmeticFloor, memoryFloor); }
  };

  struct Block {
    int64_t offset, bytes, firstStep, lastStep;
    size_t writer, lastUser; ///< Kernels.
  };

  struct Timing {
    std::string variant;
    int threads;
    int64_t runs;
    double seconds;                      ///< The median call.
    double multiplyAddRate, readingRate; ///< A second: in fp32, and of all the weights' bytes.
  };

  std::string name, source, target, precision, entry;
  std::vector<std::string> otherEntries, disabledFusions, remarks;
  std::vector<Layer> layers; ///< Inputs first and outputs last.
  std::vector<Kernel> kernels;
  std::vector<Block> blocks;
  int64_t arenaBytes = 0, weightBytes = 0, scratchBytes = 0, stateBytes = 0, argumentBytes = 0;
  bool isForGpu = false;
  std::optional<Timing> timing;
  std::string whyUntimed;
};

} // namespace graft
