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

  /// Values have the buffer's stored type.
  Lanes load(const Access& access, const Vector& vector);
  void store(const Access& access, const Vector& vector, const Lanes& value);
  /// `values` has the vectors end to end. Those that are neighbours in memory are stored as one.
  void storeAll(const Access& access, const std::vector<Vector>& vectors, const Lanes& values);
  /// The same for consecutive points of `axis`, which alternate with the lanes in memory.
  void storeInterleaved(const Access& access, const std::vector<Vector>& vectors, size_t axis,
                        const Lanes& values);
  /// In elements from the start of the buffer.
  Affine address(const Access& access, const Vector& vector, int lane);

private:
  /// The constant distance from each real lane to the next, if there is one.
  std::optional<int64_t> strideOf(const Access& access, const Vector& vector);
  bool mayRead(size_t buffer, const Affine& first, int64_t count) const;
  bool isMasked(size_t buffer, int lanes, int wanted) const;
  bool mayOverwriteSpareLanes(const Access& access, const Vector& vector) const;
  Lanes loadDense(size_t buffer, const Affine& address, int lanes);
  Lanes loadStrided(size_t buffer, const Affine& address, int64_t stride, int lanes);

  Builder& builder_;
  const std::vector<Buffer>& buffers_;
};

} // namespace graft::cpu
