#include "codegen/link/tables.h"

#include "codegen/link/imports.h"
#include "codegen/link/machine_code.h"
#include "codegen/link/picture_calls.h"
#include "codegen/link/states.h"
#include "runtime/embedded/workspace.h"

#include <fmt/format.h>

#include <bit>

namespace graft {
namespace {

using llvm::Constant;
using llvm::GlobalValue;

static_assert(LibraryImage::alignment == GraftAlignment);
static_assert(int{LibraryImage::Weights} == GraftWeights &&
              int{LibraryImage::Arena} == GraftArena && int{LibraryImage::States} == GraftStates &&
              int{LibraryImage::FirstArgument} == GraftFirstArgument);

size_t argumentCount(const LibraryImage::Entry& entry) {
  return entry.inputs.size() + entry.outputs.size();
}

/// The fields of the runtime's table that decide the workspace's size.
GraftLibrary workspaceNeeds(const LibraryImage& image) {
  GraftLibrary needs = {.stateBytes = image.initialStates.size(),
                        .arenaBytes = static_cast<size_t>(image.arenaBytes),
                        .scratchBytes = static_cast<size_t>(image.scratchBytes)};
  for (const LibraryImage::Entry& entry : image.entries)
    needs.maxArgumentCount = std::max(needs.maxArgumentCount, argumentCount(entry));
  if (const std::optional<PictureCalls> pictures = pictureCallsOf(image)) {
    needs.arenaBytes = pictures->arenaBytes;
    needs.scratchBytes = pictures->scratchBytes;
  }
  return needs;
}

/// An LLVM module, with short ways to spell constant data.
class ObjectBuilder : public MachineCode {
public:
  using MachineCode::MachineCode;

  Constant* word(uint64_t value) {
    return llvm::ConstantInt::get(module.getDataLayout().getIntPtrType(context), value);
  }

  Constant* record(llvm::ArrayRef<Constant*> fields) {
    return llvm::ConstantStruct::getAnon(context, fields);
  }

  llvm::GlobalVariable* global(Constant* value, const char* name = "") {
    return new llvm::GlobalVariable(
        module, value->getType(), /*isConstant=*/true,
        *name ? GlobalValue::ExternalLinkage : GlobalValue::PrivateLinkage, value, name);
  }

  Constant* text(llvm::StringRef value) {
    return global(llvm::ConstantDataArray::getString(context, value));
  }

  /// The address of an array. A record of like fields has the same layout, and may be empty.
  Constant* table(llvm::ArrayRef<Constant*> rows) { return global(record(rows)); }

  /// The address of bytes that may be read a little past their end.
  llvm::GlobalVariable* blob(const std::vector<std::byte>& bytes) {
    llvm::StringRef raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    auto* padding = llvm::ArrayType::get(code.getInt8Ty(), LibraryImage::alignment);
    llvm::GlobalVariable* variable =
        global(record({llvm::ConstantDataArray::getRaw(raw, raw.size(), code.getInt8Ty()),
                       Constant::getNullValue(padding)}));
    variable->setAlignment(llvm::Align(LibraryImage::alignment));
    return variable;
  }

  /// A function that returns an `int`.
  llvm::Function* declare(llvm::StringRef name, llvm::ArrayRef<llvm::Type*> parameters = {}) {
    auto* type = llvm::FunctionType::get(code.getInt32Ty(), parameters, /*isVarArg=*/false);
    return llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
  }

  /// The same, and `code` goes on to write its body.
  llvm::Function* define(llvm::StringRef name, llvm::ArrayRef<llvm::Type*> parameters = {}) {
    llvm::Function* function = declare(name, parameters);
    function->setDoesNotThrow();
    code.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
    return function;
  }
};

// The records below follow runtime/embedded/tables.h.

Constant* variantRecord(ObjectBuilder& object, const LibraryImage& image, size_t index) {
  const Variant& variant = image.target.variants[index];
  std::vector<Constant*> functions;
  for (size_t function = 0; function < image.functions[index].size(); ++function)
    functions.push_back(object.declare(linkedName(image, index, function)));
  return object.record(
      {object.text(variant.name), object.word(variant.features), object.table(functions)});
}

Constant* entryRecord(ObjectBuilder& object, const LibraryImage::Entry& entry) {
  std::vector<Constant*> steps;
  for (const LibraryImage::Step& step : entry.steps) {
    std::vector<Constant*> operands;
    for (const LibraryImage::Operand& operand : step.operands)
      operands.push_back(object.record(
          {object.code.getInt64(operand.base), object.code.getInt64(operand.offset)}));
    steps.push_back(object.record(
        {object.word(step.function), object.word(step.tasks), object.table(operands)}));
  }
  return object.record({object.table(steps), object.word(steps.size()),
                        object.word(argumentCount(entry)), object.word(entry.indexFault)});
}

Constant* stateTableRecord(ObjectBuilder& object, const StoredStates& states) {
  std::vector<Constant*> rows;
  rows.reserve(states.rows.size());
  for (const auto& [name, offset, bytes, storedBytes] : states.rows)
    rows.push_back(object.record(
        {object.text(name), object.word(offset), object.word(bytes), object.word(storedBytes)}));
  return object.record({object.table(rows), object.word(rows.size()), object.word(states.bytes),
                        object.word(states.layout)});
}

Constant* batchesRecord(ObjectBuilder& object, const BatchSizes& batches) {
  std::vector<Constant*> sizes, sampleBytes;
  for (const int64_t entry : batches.largestFirst())
    sizes.push_back(object.record({object.word(batches.sizes[entry]), object.word(entry)}));
  for (const int64_t bytes : batches.sampleBytes)
    sampleBytes.push_back(object.word(bytes));
  return object.record(
      {object.table(sizes), object.word(sampleBytes.size()), object.table(sampleBytes)});
}

/// This one follows runtime/embedded/picture_table.h.
Constant* pictureRecord(ObjectBuilder& object, const Classifier& classifier,
                        const PictureCalls& calls) {
  std::vector<Constant*> labels;
  for (const std::string& label : classifier.labels)
    labels.push_back(object.text(label));
  const auto preparation =
      std::bit_cast<std::array<uint32_t, sizeof(GraftPreparation) / 4>>(calls.preparation);
  return object.record({object.table(labels), object.word(labels.size()),
                        object.word(classifier.multiLabel), object.word(calls.entry.value_or(0)),
                        object.word(calls.inputOffset),
                        llvm::ConstantDataArray::get(object.context, preparation)});
}

/// Defines `int NAME_call(leading..., a, b, ...)` as far as the array `{a, b, ...}`, which it
/// returns.
llvm::Value* startCall(ObjectBuilder& object, std::string_view call,
                       std::vector<llvm::Type*> leading, size_t count) {
  llvm::IRBuilder<>& code = object.code;
  const size_t first = leading.size();
  leading.resize(first + count, code.getPtrTy());
  llvm::Function* function = object.define(fmt::format("NAME_{}", call), leading);
  // ARMv7's unwinding tables would need libgcc's unwinder.
  if (object.module.getDataLayout().getPointerSize() == 8)
    function->setUWTableKind(llvm::UWTableKind::Async);
  llvm::Value* arguments = code.CreateAlloca(code.getPtrTy(), code.getInt32(count));
  for (unsigned argument = 0; argument < count; ++argument)
    code.CreateStore(function->getArg(first + argument),
                     code.CreateConstGEP1_32(code.getPtrTy(), arguments, argument));
  return arguments;
}

/// Ends it with a call by the runtime's own name, which no other library can interpose.
void finishCall(ObjectBuilder& object, const char* callee, llvm::ArrayRef<llvm::Value*> values) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* value : values)
    types.push_back(value->getType());
  object.code.CreateRet(object.code.CreateCall(object.declare(callee, types), values));
}

llvm::Value* parameter(ObjectBuilder& object, unsigned index) {
  return object.code.GetInsertBlock()->getParent()->getArg(index);
}

void defineEntry(ObjectBuilder& object, const LibraryImage::Entry& entry, size_t index) {
  llvm::PointerType* pointer = object.code.getPtrTy();
  llvm::Value* arguments = startCall(object, entry.name, {pointer}, argumentCount(entry));
  finishCall(object, "graftCall",
             {parameter(object, 0), object.code.getInt32(index), arguments,
              Constant::getNullValue(pointer)});
}

void defineBatchCall(ObjectBuilder& object, const BatchSizes& batches) {
  llvm::Value* arguments =
      startCall(object, BatchSizes::call, {object.code.getPtrTy(), object.word(0)->getType()},
                batches.sampleBytes.size());
  finishCall(object, "graftCallBatch", {parameter(object, 0), parameter(object, 1), arguments});
}

} // namespace

std::string linkedName(const LibraryImage& image, size_t variant, size_t function) {
  return fmt::format("{}.{}.{}", image.functions[variant][function].symbol,
                     image.target.variants[variant].name, function);
}

std::string emitTables(const LibraryImage& image) {
  ObjectBuilder object(image.target.architecture);
  std::vector<Constant*> variants;
  for (size_t index = 0; index < image.target.variants.size(); ++index)
    variants.push_back(variantRecord(object, image, index));
  std::vector<Constant*> entries;
  for (size_t index = 0; index < image.entries.size(); ++index) {
    entries.push_back(entryRecord(object, image.entries[index]));
    defineEntry(object, image.entries[index], index);
  }
  if (image.batches)
    defineBatchCall(object, *image.batches);
  Constant* otherStatusText = Constant::getNullValue(object.code.getPtrTy());
  if (const std::optional<PictureCalls> pictures = pictureCallsOf(image)) {
    object.global(pictureRecord(object, *image.classifier, *pictures), "graftPictureTable");
    otherStatusText = object.declare("graftPictureStatusText");
  }
  GraftLibrary needs = workspaceNeeds(image);
  const StoredStates states(image);
  llvm::GlobalVariable* weights = object.blob({});
  weights->setSection(weightsSection);
  object.global(
      object.record({object.table(variants), object.word(variants.size()), object.table(entries),
                     object.word(entries.size()), weights, object.blob(states.initialValues),
                     object.word(needs.stateBytes), object.word(needs.arenaBytes),
                     object.word(needs.scratchBytes), object.word(needs.maxArgumentCount),
                     stateTableRecord(object, states),
                     batchesRecord(object, image.batches.value_or(BatchSizes{})), otherStatusText}),
      "graftLibrary");
  return object.object();
}

std::string emitImportStubs(Architecture architecture) {
  ObjectBuilder object(architecture);
  for (const Import& import : allImports()) {
    object.define(import.symbol);
    object.code.CreateUnreachable();
  }
  return object.object();
}

int64_t workspaceBytesForOneThread(const LibraryImage& image) {
  GraftLibrary needs = workspaceNeeds(image);
  return static_cast<int64_t>(graftPlanWorkspace(&needs, 1).bytes);
}

} // namespace graft
