#include "codegen/cpu/builder.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>

#include <numeric>

namespace graft::cpu {
namespace {

llvm::BasicBlock* newBlock(llvm::IRBuilderBase& code) {
  return llvm::BasicBlock::Create(code.getContext(), "", code.GetInsertBlock()->getParent());
}

void continueIn(llvm::IRBuilderBase& code, llvm::BasicBlock* block) {
  block->moveAfter(code.GetInsertBlock());
  code.SetInsertPoint(block);
}

} // namespace

void Builder::scope(const Body& body) {
  scopes_.emplace_back();
  body();
  scopes_.pop_back();
}

void Builder::when(const Lanes& condition, const Body& then, const Body& otherwise) {
  llvm::BasicBlock *first = newBlock(code_), *second = newBlock(code_), *after = newBlock(code_);
  code_.CreateCondBr(condition.value, first, second);
  for (const auto& [block, body] : {std::pair(first, &then), {second, &otherwise}}) {
    continueIn(code_, block);
    if (*body)
      scope(*body);
    code_.CreateBr(after);
  }
  continueIn(code_, after);
}

void Builder::loop(const Lanes& first, const Lanes& end, Interval range,
                   const std::function<void(const Affine&)>& body) {
  when(first < end, [&] {
    llvm::BasicBlock *before = code_.GetInsertBlock(), *head = newBlock(code_),
                     *after = newBlock(code_);
    code_.CreateBr(head);
    continueIn(code_, head);
    llvm::PHINode* counter = code_.CreatePHI(first.value->getType(), 2);
    body(variable(first.with(counter), range));
    llvm::Value* next = code_.CreateNSWAdd(counter, first.integer(1).value);
    counter->addIncoming(first.value, before);
    counter->addIncoming(next, code_.GetInsertBlock());
    code_.CreateCondBr(code_.CreateICmpNE(next, end.value), head, after);
    continueIn(code_, after);
  });
}

void Builder::loop(int64_t count, const std::function<void(const Affine&)>& body) {
  if (count == 1)
    scope([&] { body(0); });
  else if (count > 1)
    loop(index(0), index(count), {0, count - 1}, body);
}

Lanes Builder::zeros(DType dtype, int lanes) {
  return {llvm::Constant::getNullValue(typeOf(*this, dtype, lanes)), dtype, this};
}

Lanes Builder::index(const Affine& index) {
  const Lanes constant = zeros(indexType(), 1).integer(index.constant());
  if (index.isConstant())
    return constant;
  const Lanes varying = remember({index - index.constant(), {}}, [&] {
    llvm::Value* sum = nullptr;
    for (const Affine::Term& term : index.terms()) {
      llvm::Value* part = code_.CreateNSWMul(variables_[term.variable].value.value,
                                             constant.integer(term.factor).value);
      sum = sum != nullptr ? code_.CreateNSWAdd(sum, part) : part;
    }
    return constant.with(sum);
  });
  return index.constant() == 0 ? varying : varying + constant;
}

Affine Builder::variable(const Lanes& value, Interval range) {
  if (range.low == range.high)
    return range.low;
  variables_.push_back({value.to(indexType()), range});
  return Affine::variable(variables_.size() - 1);
}

Interval Builder::rangeOf(const Affine& index) const {
  return index.range([&](size_t variable) { return variables_[variable].range; });
}

std::pair<Affine, Affine> Builder::divide(const Affine& index, int64_t divisor) {
  Affine quotient, rest = index.constant();
  int64_t alignment = divisor;
  for (const Affine::Term& term : index.terms())
    if (term.factor % divisor == 0) {
      quotient += Affine::variable(term.variable) * (term.factor / divisor);
    } else {
      rest += Affine::variable(term.variable) * term.factor;
      alignment = std::gcd(alignment, term.factor);
    }
  const Interval range = rangeOf(rest);
  if (const int64_t whole = floorDiv(range.low, divisor); whole == floorDiv(range.high, divisor))
    return {quotient + whole, rest - whole * divisor};

  // Neighbours that cannot straddle a multiple of the divisor share one division at run time, and
  // so stay a known distance apart.
  const int64_t offset = index.constant() - floorDiv(index.constant(), alignment) * alignment;
  const Key key{index - offset, {divisor}};
  for (const Scope& scope : scopes_)
    if (const auto found = scope.divisions.find(key); found != scope.divisions.end())
      return {found->second.first, found->second.second + offset};
  const Lanes dividend = this->index(key.first).to(DType::U32), by = dividend.integer(divisor);
  const Lanes whole = cpu::divide(dividend, by);
  const auto& result = scopes_.back().divisions[key] = {
      variable(whole, {0, std::max<int64_t>(rangeOf(index).high / divisor, 0)}),
      variable(dividend - whole * by, {0, divisor - alignment})};
  return {result.first, result.second + offset};
}

Lanes Builder::remember(const Key& key, const std::function<Lanes()>& compute) {
  for (const Scope& scope : scopes_)
    if (const auto found = scope.values.find(key); found != scope.values.end())
      return found->second;
  const Lanes value = compute();
  return scopes_.back().values[key] = value;
}

Builder::Cell Builder::cell(const Lanes& initial) {
  llvm::BasicBlock& entry = code_.GetInsertBlock()->getParent()->getEntryBlock();
  const Cell made{llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(initial.value->getType()),
                  initial};
  set(made, initial);
  return made;
}

Lanes Builder::get(const Cell& cell) {
  return cell.initial.with(code_.CreateLoad(cell.initial.value->getType(), cell.place));
}

void Builder::set(const Cell& cell, const Lanes& value) {
  code_.CreateStore(value.value, cell.place);
}

void Builder::addBuffer(llvm::Value* start, DType element) {
  llvm::MDBuilder metadata(code_.getContext());
  llvm::MDNode* kind = metadata.createTBAAScalarTypeNode(std::to_string(buffers_.size()),
                                                         metadata.createTBAARoot("buffers"));
  buffers_.push_back({start, element, metadata.createTBAAStructTagNode(kind, kind, 0)});
}

/// The constant part comes last, so that neighbours share the rest.
llvm::Value* Builder::pointerTo(size_t buffer, const Affine& address) {
  llvm::Type* element = typeOf(*this, buffers_[buffer].element, 1);
  return code_.CreateConstGEP1_64(
      element,
      code_.CreateGEP(element, buffers_[buffer].start, index(address - address.constant()).value),
      address.constant());
}

Lanes Builder::load(size_t buffer, const Affine& address, int lanes) {
  const Memory& memory = buffers_[buffer];
  llvm::LoadInst* made =
      code_.CreateAlignedLoad(typeOf(*this, memory.element, lanes), pointerTo(buffer, address),
                              llvm::Align(byteWidth(memory.element)));
  made->setMetadata(llvm::LLVMContext::MD_tbaa, memory.aliasTag);
  return {made, memory.element, this};
}

void Builder::store(size_t buffer, const Affine& address, const Lanes& value) {
  const Memory& memory = buffers_[buffer];
  code_
      .CreateAlignedStore(value.value, pointerTo(buffer, address),
                          llvm::Align(byteWidth(memory.element)))
      ->setMetadata(llvm::LLVMContext::MD_tbaa, memory.aliasTag);
}

llvm::Value* Builder::maskOf(int lanes, int first, int end) {
  const Lanes no = zeros(DType::Bool, 1);
  return shuffle({no, !no}, lanes, [&](int lane) { return lane >= first && lane < end ? 1 : 0; })
      .value;
}

Lanes Builder::loadPart(size_t buffer, const Affine& address, int lanes, int first, int end) {
  const Memory& memory = buffers_[buffer];
  const Lanes others = zeros(memory.element, lanes);
  llvm::CallInst* made = code_.CreateMaskedLoad(others.value->getType(), pointerTo(buffer, address),
                                                llvm::Align(byteWidth(memory.element)),
                                                maskOf(lanes, first, end), others.value);
  made->setMetadata(llvm::LLVMContext::MD_tbaa, memory.aliasTag);
  return others.with(made);
}

void Builder::storePart(size_t buffer, const Affine& address, const Lanes& value, int end) {
  const Memory& memory = buffers_[buffer];
  code_
      .CreateMaskedStore(value.value, pointerTo(buffer, address),
                         llvm::Align(byteWidth(memory.element)), maskOf(value.count(), 0, end))
      ->setMetadata(llvm::LLVMContext::MD_tbaa, memory.aliasTag);
}

void Builder::prefetch(size_t buffer, const Lanes& address, bool toWrite) {
  const Memory& memory = buffers_[buffer];
  const int locality = 3, data = 1;
  code_.CreateIntrinsic(
      llvm::Intrinsic::prefetch, {code_.getPtrTy()},
      {code_.CreateGEP(typeOf(*this, memory.element, 1), memory.start, address.value),
       code_.getInt32(toWrite ? 1 : 0), code_.getInt32(locality), code_.getInt32(data)});
}

} // namespace graft::cpu
