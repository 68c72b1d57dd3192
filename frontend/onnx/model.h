#pragma once

#include "compiler/array.h"

#include <filesystem>
#include <map>
#include <variant>

// An ONNX file as plain data, so that the importer and exporter need no generated Protobuf class.

namespace graft::onnx {

using Names = std::vector<std::string>;

struct Subgraph;
using SubgraphPointer = std::shared_ptr<const Subgraph>;

/// In a function's body, stands for an attribute of the node that calls it.
struct AttributeReference {
  std::string name;
};

/// `std::monostate` stands for the kinds that no supported op takes, such as sparse tensors.
using Attribute =
    std::variant<std::monostate, int64_t, double, std::string, Ints, std::vector<double>, Array,
                 Names, SubgraphPointer, AttributeReference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Operation {
  std::string type; ///< After its domain and a dot, if that is not the standard one.
  std::string name;
  Names inputs, outputs; ///< An empty name leaves out an optional one.
  Attributes attributes;
  std::string layer; ///< The module that it came from, where PyTorch's dynamo exporter says.
  std::optional<int64_t> opset; ///< That of the function that it came from, if any.
};

/// The body of a branch, a loop or a function. Those of the first two see the values around them.
struct Subgraph {
  Names inputs, outputs;
  std::map<std::string, Array> initialisers;
  std::vector<Operation> operations;
};

/// How deep subgraphs and calls of functions may nest, and how many nodes each may expand to.
constexpr size_t maxNesting = 24, maxExpandedNodes = 200'000;

/// A size, or a symbol, which is empty where the file gives neither.
using Dimension = std::variant<int64_t, std::string>;

/// An input or output, as it is declared.
struct Port {
  std::string name;
  std::optional<DType> dtype; ///< Absent unless it is a tensor of a supported type.
  std::optional<std::vector<Dimension>> dimensions;
};

constexpr std::string_view producerName = "graft";

struct Model {
  int64_t opset = 0;
  std::vector<Port> inputs, outputs;
  std::map<std::string, Array> initialisers;
  std::vector<Operation> operations;
  std::map<std::string, std::string> metadata;
  bool isOwn = false; ///< Graft wrote it.
};

/// External weights are read too, and local functions are inlined.
Model readModel(const std::filesystem::path& file);
/// Takes attributes that are integers, reals, lists of integers or tensors.
std::string serialise(const Model& model);

/// To and from `TensorProto.DataType`.
int64_t codeOf(DType dtype);
std::optional<DType> dtypeOf(int64_t code);
/// Refuses a type that Graft lacks.
DType supportedDType(int64_t code);

} // namespace graft::onnx
