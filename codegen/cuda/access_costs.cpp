#include "codegen/cuda/access_costs.h"

namespace graft::cuda {

AccessCosts::AccessCosts(const Program& program, const BlockStage& block,
                         const std::set<size_t>& shared)
    : program_(program), shared_(shared), multiplies_(block.stage.isContraction()) {
  for (const Operation& load : block.stage.term)
    if (load.kind == Operation::Kind::Load &&
        std::ranges::any_of(block.stage.guards, [&](const Guard& guard) {
          return follows(block, load.access, guard) &&
                 !(isShared(load.access) && block.haloStandsFor(guard, load.access));
        }))
      padded_.push_back(&load.access);
}

double AccessCosts::wavefronts(const Access& access, int64_t bytes, const Spreads& spreads) const {
  constexpr int64_t line = 128;
  const int64_t width = byteWidth(bufferOf(access).dtype);
  int64_t span = bytes, pieces = 1, distinct = bytes;
  for (const auto& [axis, threads, step] : spreads) {
    const int64_t apart = isWeights(access) && access.dependsOn(axis)
                              ? span
                              : std::abs(stride(access, axis)) * step * width;
    distinct *= apart == 0 ? 1 : threads;
    if (apart <= std::max(span, line / 2) && !access.lookup)
      span += apart * (threads - 1);
    else
      pieces *= threads;
  }
  // Short pieces of shared memory lie in different banks more often than not.
  const double lines =
      isShared(access)
          ? std::max(real(std::min(span, 2 * distinct) * pieces) / line, real(pieces) / 4)
          : real(pieces * ceilDiv(span, line));
  return std::max({1.0, real(bytes) / 8, lines});
}

Work AccessCosts::transfer(const Access& access, int64_t count, bool asVector,
                           const Spreads& spreads) const {
  const int64_t bytes = count * byteWidth(bufferOf(access).dtype);
  const int64_t moves = asVector ? ceilDiv(bytes, 16) : count;
  return Work{loadInstructions, wavefronts(access, bytes / moves, spreads),
              std::max(1.0, real(bytes / moves) / 4)} *
         real(moves);
}

} // namespace graft::cuda
