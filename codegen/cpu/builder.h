#pragma once

#include "codegen/cpu/lanes.h"
#include "codegen/stages/affine.h"
#include "codegen/target.h"

#include <map>

namespace llvm {
class IRBuilderBase;
class MDNode;
} // namespace llvm

namespace graft::cpu {

/// Builds a function's LLVM IR in the order that it runs. Indices are Affine over the builder's own
/// variables, whose ranges it knows, so borders and tails are settled before LLVM sees them.
class Builder {
public:
  using Body = std::function<void()>;
  using Key = std::pair<Affine, Ints>;

  /// `code` stands in the function's first block.
  Builder(llvm::IRBuilderBase& code, const Variant& variant) : code_(code), variant_(variant) {}

  llvm::IRBuilderBase& code() { return code_; }
  const Variant& variant() const { return variant_; }

  /// What `body` computes is forgotten when it ends.
  void scope(const Body& body);
  void when(const Lanes& condition, const Body& then, const Body& otherwise = {});
  /// From `first` up to `end`, both of which lie in or just past `range`.
  void loop(const Lanes& first, const Lanes& end, Interval range,
            const std::function<void(const Affine&)>& body);
  /// From zero. A single pass is not a loop.
  void loop(int64_t count, const std::function<void(const Affine&)>& body);

  Lanes zeros(DType dtype, int lanes);
  /// As wide as an address.
  DType indexType() const { return variant_.has(GraftArmv7) ? DType::I32 : DType::I64; }
  Lanes index(const Affine& index);
  /// An integer that indices will use.
  Affine variable(const Lanes& value, Interval range);
  Interval rangeOf(const Affine& index) const;
  /// The quotient and remainder of an index that is not negative.
  std::pair<Affine, Affine> divide(const Affine& index, int64_t divisor);
  /// What `compute` gave for this key in an enclosing scope, or else gives now.
  Lanes remember(const Key& key, const std::function<Lanes()>& compute);

  /// A value that may be replaced. It ends up in a register.
  struct Cell {
    llvm::Value* place;
    Lanes initial;
  };
  Cell cell(const Lanes& initial);
  Lanes get(const Cell& cell);
  void set(const Cell& cell, const Lanes& value);

  /// Gives the next buffer, by number, its address. LLVM is told that buffers do not overlap.
  void addBuffer(llvm::Value* start, DType element);
  Lanes load(size_t buffer, const Affine& address, int lanes);
  void store(size_t buffer, const Affine& address, const Lanes& value);
  /// Of only the lanes from `first` up to `end`. The others are not touched, and load as zeros.
  Lanes loadPart(size_t buffer, const Affine& address, int lanes, int first, int end);
  void storePart(size_t buffer, const Affine& address, const Lanes& value, int end);
  /// Into every level of the cache. The address may lie outside the buffer.
  void prefetch(size_t buffer, const Lanes& address, bool toWrite);

private:
  struct Scope {
    std::map<Key, Lanes> values;
    std::map<Key, std::pair<Affine, Affine>> divisions;
  };
  struct Variable {
    Lanes value;
    Interval range;
  };
  struct Memory {
    llvm::Value* start;
    DType element;
    llvm::MDNode* aliasTag;
  };

  llvm::Value* maskOf(int lanes, int first, int end);
  llvm::Value* pointerTo(size_t buffer, const Affine& address);

  llvm::IRBuilderBase& code_;
  const Variant& variant_;
  std::vector<Scope> scopes_{1};
  std::vector<Variable> variables_;
  std::vector<Memory> buffers_;
};

} // namespace graft::cpu
