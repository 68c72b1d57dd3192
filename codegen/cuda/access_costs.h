#pragma once

#include "codegen/cuda/mapping.h"

#include <set>

namespace graft::cuda {

/// Of a load or a store, with its address.
constexpr double loadInstructions = 1.5;

/// What one warp spends on something.
struct Work {
  double instructions = 0;
  double wavefronts = 0; ///< Cycles of the load/store unit.
  double registers = 0;  ///< That its loads fill.

  Work& operator+=(const Work& other) {
    instructions += other.instructions;
    wavefronts += other.wavefronts;
    registers += other.registers;
    return *this;
  }
  Work operator*(double count) const {
    return {instructions * count, wavefronts * count, registers * count};
  }
};

/// So many neighbouring threads are `step` apart along an axis.
struct Spread {
  size_t axis;
  int64_t threads, step;
};
using Spreads = std::vector<Spread>;

/// What a stage's loads and stores cost, once its constant factors have been packed to suit it.
class AccessCosts {
public:
  AccessCosts(const Program& program, const BlockStage& block, const std::set<size_t>& shared);

  const Buffer& bufferOf(const Access& access) const { return program_.buffers[access.buffer]; }
  int64_t stride(const Access& access, size_t axis) const {
    return strideAlong(bufferOf(access), access, axis);
  }
  bool isWeights(const Access& load) const {
    return multiplies_ && bufferOf(load).place == Buffer::Place::Constant;
  }
  bool isContiguous(const Access& access, size_t axis) const {
    return stride(access, axis) == 1 && !bufferOf(access).exact && !access.lookup;
  }
  bool isShared(const Access& access) const { return shared_.contains(access.buffer); }
  /// Whether a load of the term must test for the padding.
  bool isPadded(const Access& load) const { return std::ranges::contains(padded_, &load); }

  /// Each thread moving `count` elements, as a vector or one by one.
  Work transfer(const Access& access, int64_t count, bool asVector, const Spreads& spreads) const;

private:
  /// For one instruction, in which each thread moves so many `bytes`.
  double wavefronts(const Access& access, int64_t bytes, const Spreads& spreads) const;

  const Program& program_;
  const std::set<size_t>& shared_;
  bool multiplies_;
  std::vector<const Access*> padded_;
};

} // namespace graft::cuda
