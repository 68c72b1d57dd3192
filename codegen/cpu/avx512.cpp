#include "codegen/cpu/avx512.h"

#include "codegen/cpu/builder.h"

#include <llvm/IR/Constant.h>

namespace graft::cpu {
namespace {

constexpr int registerLanes = 16;

/// `instruction` gets a function that gives one register's worth of an operand.
template <typename Instruction>
Lanes byRegisters(int lanes, Instruction instruction) {
  std::vector<Lanes> results;
  for (int first = 0; first < lanes; first += registerLanes)
    results.push_back(instruction([&](const Lanes& operand) {
      return shuffle({operand}, registerLanes, [&](int lane) { return (first + lane) % lanes; });
    }));
  return concatenate(results).part(0, lanes);
}

/// On every lane, and with the rounding that is in force.
Lanes callUnmasked(const std::string& name, const Lanes& a, const Lanes& b) {
  constexpr int currentRounding = 4;
  return call("llvm.x86.avx512.mask." + name + ".ps.512", DType::F32, registerLanes,
              {a, b, a, a.builder->zeros(DType::I16, 1).integer(-1),
               a.builder->zeros(DType::I32, 1).integer(currentRounding)});
}

} // namespace

bool suitsAvx512(const Lanes& x) {
  return x.dtype == DType::F32 && x.builder->variant().has(GraftAvx512) &&
         !llvm::isa<llvm::Constant>(x.value);
}

Lanes fractionOf(const Lanes& x) {
  constexpr int roundDown = 1;
  return byRegisters(x.count(), [&](auto part) {
    return callUnmasked("reduce", part(x), x.builder->zeros(DType::I32, 1).integer(roundDown));
  });
}

Lanes timesPowerOfTwo(const Lanes& x, const Lanes& exponent) {
  return byRegisters(x.count(),
                     [&](auto part) { return callUnmasked("scalef", part(x), part(exponent)); });
}

Lanes pickByLowBits(std::span<const double, 16> table, const Lanes& picks) {
  std::vector<Lanes> entries;
  for (double entry : table)
    entries.push_back(picks.builder->zeros(DType::F32, 1).number(entry));
  return byRegisters(picks.count(), [&](auto part) {
    return call("llvm.x86.avx512.permvar.sf.512", DType::F32, registerLanes,
                {concatenate(entries), part(picks).bitsAs(DType::I32)});
  });
}

} // namespace graft::cpu
