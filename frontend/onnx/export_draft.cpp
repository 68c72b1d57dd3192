#include "frontend/onnx/export_draft.h"

#include <fmt/format.h>

namespace graft::onnx {

const std::string& ModelDraft::nameOf(const Value* value) {
  const Node& node = *value->producer;
  if (!names_.contains(value))
    names_[value] = freshName(node.source.empty() ? std::string(mnemonicOf(node.op)) : node.source);
  return names_.at(value);
}

std::string ModelDraft::reshaped(const Value* value, const Shape& shape) {
  const Node& producer = *value->producer;
  if (value->shape() == shape)
    return nameOf(value);
  if (producer.is<op::Reshape>() && producer.operands[0]->shape() == shape)
    return nameOf(producer.operands[0]);
  if (const Array* known = value->constant())
    return initialiser(nameOf(value), known->reshaped(shape));
  return add({"Reshape", {nameOf(value), list(shape)}}, freshName(nameOf(value)));
}

std::string ModelDraft::list(const Ints& values) {
  return initialiser("list", Array::fromIntegers(DType::I64, {std::ssize(values)}, values));
}

std::string ModelDraft::freshName(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second)
    name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
  return name;
}

std::string ModelDraft::constant(const std::string& name, const Array& array) {
  // An initialiser like this would be read back as a parameter.
  if (form_ == OnnxForm::Trainable && isFloat(array.dtype()) && !array.shape().empty())
    return add({"Constant", {}, {{"value", array}}}, name);
  return model_.initialisers.emplace(name, array).first->first;
}

std::string ModelDraft::add(Spelling spelling, const std::string& output) {
  model_.operations.push_back({std::move(spelling.type),
                               source_.empty() ? output : source_,
                               std::move(spelling.inputs),
                               {output},
                               std::move(spelling.attributes)});
  return output;
}

} // namespace graft::onnx
