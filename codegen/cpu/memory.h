#pragma once

#include "codegen/cpu/builder.h"
#include "codegen/stages/stage.h"

namespace graft::cpu {

/// The points of a stage that one vector covers.
struct Vector {
  Index at; ///< Of lane 0, for each of the stage's axes.
  int lanes;
  /// Lane l is `l / split` further along `axis`, and `l % split` along `splitAxis`.
  std::optional<size_t> axis, splitAxis;
  int split = 1;
  /// The lanes that stand for real points. The others may hold anything.
  int first = 0, end = lanes;
};

/// Moves vectors between registers and a nest's buffers, in as few instructions as their strides
/// allow, and never touches a byte that it may not.
class Memory {
public:
  Memory(Builder& builder, const std::vector<Buffer>& buffers)
      : builder_(builder), buffers_(buffers) {}

  static std::string nameOf(size_t buffer) { return "b" + std::to_string(buffer); }

  /// Values have the buffer's stored type.
  Expr load(const Access& access, const Vector& vector);
  void store(const Access& access, const Vector& vector, const Expr& value);
  /// Stores vectors for consecutive points of `axis`, which alternate with the lanes in memory.
  void storeInterleaved(const Access& access, Vector vector, size_t axis,
                        const std::vector<Expr>& values);
  /// In elements from the start of the buffer.
  Affine address(const Access& access, const Vector& vector, int lane);

private:
  /// The constant distance from each real lane to the next, if there is one.
  std::optional<int64_t> strideOf(const Access& access, const Vector& vector);
  bool mayRead(size_t buffer, const Affine& first, int64_t count) const;
  bool mayOverwriteSpareLanes(const Access& access, const Vector& vector) const;
  Expr loadDense(size_t buffer, const Affine& address, int lanes);
  Expr loadStrided(size_t buffer, const Affine& address, int64_t stride, int lanes);
  void storeDense(size_t buffer, const Affine& address, const Expr& value);

  Builder& builder_;
  const std::vector<Buffer>& buffers_;
};

/// Lane l of the result is lane `pick(l)` of the vectors laid end to end.
Expr shuffle(const std::vector<Expr>& vectors, int lanes, const std::function<int(int)>& pick);

} // namespace graft::cpu
