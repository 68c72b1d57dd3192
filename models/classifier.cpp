#include "models/classifier.h"

#include "runtime/error.h"

namespace graft::training {

void checkClassifier(const Module& model) {
  if (model.entries.size() != 1 || model.main().inputs().size() != 1 ||
      model.main().outputs().size() != 1)
    fail("a classifier has one entry, with one input and one output");
  const Node &input = *model.main().inputs()[0], &output = *model.main().outputs()[0];
  const Type &image = input.result()->type, &logits = output.operands[0]->type;
  if (image.dtype != DType::F32 || image.rank() != 4 || image.shape[1] != 3)
    fail("{} is {}, but a classifier takes f32 [batch, 3, height, width]", input.describe(),
         toString(image));
  if (logits.dtype != DType::F32 || logits.rank() != 2 || logits.shape[0] != image.shape[0])
    fail("{} is {}, but a classifier gives f32 [batch, classes]", output.describe(),
         toString(logits));
}

Shape imageShape(const Module& model) { return model.main().inputs()[0]->result()->shape(); }

int64_t classCount(const Module& model) {
  return model.main().outputs()[0]->operands[0]->shape()[1];
}

bool hasNorms(const Module& model) { return !model.main().nodesOf<op::BatchNorm>().empty(); }

Module wrapped(const Module& model, const Shape& image,
               const std::function<dsl::Tensor(const dsl::Tensor& image)>& body) {
  dsl::Builder builder;
  const dsl::Scope root = builder.entry();
  root.output("logits", body(root.input("image", image)));
  Module result = builder.finish();
  result.metadata = model.metadata;
  return result;
}

} // namespace graft::training
