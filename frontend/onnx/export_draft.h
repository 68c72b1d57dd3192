#pragma once

#include "compiler/graph.h"
#include "frontend/onnx/export.h"
#include "frontend/onnx/model.h"

#include <set>

namespace graft::onnx {

/// A node without its outputs.
struct Spelling {
  std::string type;
  Names inputs;
  Attributes attributes;
};

/// A model while it is exported. Each function that adds a tensor returns its name.
class ModelDraft {
public:
  const std::string& nameOf(const Value* value);
  /// Whether its axis 0 is symbolic.
  bool isBatched(const Value* value) const { return batched_.contains(value); }

  std::string initialiser(const std::string& wanted, const Array& array) {
    return constant(freshName(wanted), array);
  }
  std::string list(const Ints& values);
  /// A bias is usually a reshaped state, which keeps its name this way.
  std::string reshaped(const Value* value, const Shape& shape);
  /// A node that only leads up to the one being written.
  std::string step(Spelling spelling) { return add(std::move(spelling), freshName("step")); }

protected:
  explicit ModelDraft(OnnxForm form) : form_(form) {}

  std::string freshName(const std::string& wanted);
  std::string constant(const std::string& name, const Array& array);
  std::string add(Spelling spelling, const std::string& output);

  /// The first in which AveragePool has dilations.
  static constexpr int64_t exportedOpset = 19;

  OnnxForm form_;
  std::set<const Value*> batched_;
  std::string source_; ///< Of the node being written.
  Model model_{.opset = exportedOpset};
  std::unordered_map<const Value*, std::string> names_;
  std::set<std::string> taken_;

private:
  std::map<std::string, int64_t> repeats_;
};

} // namespace graft::onnx
