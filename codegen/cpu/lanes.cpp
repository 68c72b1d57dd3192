#include "codegen/cpu/lanes.h"

#include "codegen/cpu/builder.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace graft::cpu {
namespace {

using llvm::CmpInst, llvm::Instruction;
namespace intrinsic = llvm::Intrinsic;

llvm::IRBuilderBase& code(const Lanes& a) { return a.builder->code(); }

template <typename Choice>
Choice byKind(const Lanes& a, Choice real, Choice isSigned, Choice isUnsigned) {
  if (isFloat(a.dtype))
    return real;
  return isSignedInteger(a.dtype) ? isSigned : isUnsigned;
}

Lanes binary(const Lanes& a, const Lanes& b, Instruction::BinaryOps real,
             Instruction::BinaryOps integer) {
  return a.with(code(a).CreateBinOp(isFloat(a.dtype) ? real : integer, a.value, b.value));
}

Lanes unary(intrinsic::ID op, const Lanes& a) {
  return a.with(code(a).CreateUnaryIntrinsic(op, a.value));
}

Lanes compare(CmpInst::Predicate predicate, const Lanes& a, const Lanes& b) {
  return {code(a).CreateCmp(predicate, a.value, b.value), DType::Bool, a.builder};
}

bool isNumber(const Lanes& a) {
  return llvm::PatternMatch::match(a.value, llvm::PatternMatch::m_NonNaN());
}

/// ARM's instructions give NaN for either operand, and x86's only for the second.
Lanes extreme(intrinsic::ID op, CmpInst::Predicate wins, const Lanes& a, const Lanes& b) {
  const Variant& variant = a.builder->variant();
  if (!isFloat(a.dtype) ||
      (variant.has(GraftNeon) && (a.dtype == DType::F32 || !variant.has(GraftArmv7))))
    return a.with(code(a).CreateBinaryIntrinsic(op, a.value, b.value));
  if (isNumber(b))
    return select(compare(wins, b, a), b, a);
  const Lanes result = select(compare(wins, a, b), a, b);
  return isNumber(a) ? result : select(isNan(a), a, result);
}

Lanes asUnsigned(const Lanes& a) { return a.bitsAs(integerType(a.bits(), false)); }

/// The processor's own shifts are undefined from the type's width on.
Lanes lastBitOrFewer(const Lanes& count) {
  const Lanes bits = asUnsigned(count);
  return min(bits, bits.number(count.bits() - 1));
}

Lanes unlessShiftedOut(const Lanes& shifted, const Lanes& count) {
  return select(asUnsigned(count) == lastBitOrFewer(count), shifted, shifted.number(0));
}

Lanes shiftedRight(const Lanes& a, const Lanes& count) {
  return a.with(code(a).CreateBinOp(
      isSignedInteger(a.dtype) ? Instruction::AShr : Instruction::LShr, a.value, count.value));
}

} // namespace

llvm::Type* typeOf(Builder& builder, DType dtype, int lanes) {
  llvm::IRBuilderBase& code = builder.code();
  llvm::Type* element = code.getIntNTy(dtype == DType::Bool ? 1 : 8 * byteWidth(dtype));
  switch (dtype) {
    // clang-format off
  case DType::F64: element = code.getDoubleTy(); break;
  case DType::F32: element = code.getFloatTy(); break;
  case DType::F16: element = code.getHalfTy(); break;
  case DType::BF16: element = code.getBFloatTy(); break;
  default: break;
    // clang-format on
  }
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

DType integerType(int bits, bool isSigned) {
  using enum DType;
  const int rank = std::countr_zero(static_cast<unsigned>(bits / 8));
  return (isSigned ? std::array{I8, I16, I32, I64} : std::array{U8, U16, U32, U64}).at(rank);
}

int Lanes::count() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

Lanes Lanes::number(double x) const {
  return isFloat(dtype) ? with(llvm::ConstantFP::get(value->getType(), x))
                        : integer(static_cast<int64_t>(x));
}

Lanes Lanes::integer(int64_t x) const {
  return with(llvm::ConstantInt::get(value->getType(), x, /*IsSigned=*/true));
}

Lanes Lanes::to(DType other) const {
  llvm::Type* type = typeOf(*builder, other, count());
  const auto op =
      llvm::CastInst::getCastOpcode(value, isSignedInteger(dtype), type, isSignedInteger(other));
  return {code(*this).CreateCast(op, value, type), other, builder};
}

Lanes Lanes::bitsAs(DType other) const {
  const auto lanes = static_cast<int>(count() * byteWidth(dtype) / byteWidth(other));
  return {code(*this).CreateBitCast(value, typeOf(*builder, other, lanes)), other, builder};
}

Lanes Lanes::part(int first, int lanes) const {
  return shuffle({*this}, lanes, [&](int lane) { return first + lane; });
}

Lanes concatenate(const std::vector<Lanes>& vectors) {
  const Lanes& first = vectors[0];
  if (vectors.size() == 1)
    return first;
  std::vector<llvm::Value*> values;
  values.reserve(vectors.size());
  for (const Lanes& vector : vectors)
    values.push_back(vector.value);
  if (first.count() > 1)
    return first.with(llvm::concatenateVectors(code(first), values));
  llvm::Value* all =
      llvm::PoisonValue::get(typeOf(*first.builder, first.dtype, static_cast<int>(values.size())));
  for (size_t lane = 0; lane < values.size(); ++lane)
    all = code(first).CreateInsertElement(all, values[lane], lane);
  return first.with(all);
}

Lanes shuffle(const std::vector<Lanes>& vectors, int lanes, const std::function<int(int)>& pick) {
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    picks[lane] = pick(lane);
  const Lanes& first = vectors[0];
  if (vectors.size() == 2 && first.count() > 1 && lanes > 1)
    return first.with(code(first).CreateShuffleVector(first.value, vectors[1].value, picks));
  Lanes all = concatenate(vectors);
  // LLVM would keep two rearrangements of a whole vector apart.
  if (auto* earlier = llvm::dyn_cast<llvm::ShuffleVectorInst>(all.value);
      earlier != nullptr && llvm::isa<llvm::PoisonValue>(earlier->getOperand(1)) &&
      all.with(earlier->getOperand(0)).count() == lanes) {
    for (int& place : picks)
      place = earlier->getMaskValue(place);
    return shuffle({all.with(earlier->getOperand(0))}, lanes,
                   [&](int lane) { return picks[lane]; });
  }
  if (llvm::ShuffleVectorInst::isIdentityMask(picks, all.count()))
    return all;
  if (all.count() == 1)
    return all.with(code(all).CreateVectorSplat(lanes, all.value));
  return all.with(lanes == 1 ? code(all).CreateExtractElement(all.value, picks[0])
                             : code(all).CreateShuffleVector(all.value, picks));
}

Lanes call(const std::string& name, DType result, int lanes, const std::vector<Lanes>& arguments) {
  Builder& builder = *arguments[0].builder;
  std::vector<llvm::Value*> values;
  std::vector<llvm::Type*> types;
  for (const Lanes& argument : arguments) {
    values.push_back(argument.value);
    types.push_back(argument.value->getType());
  }
  llvm::IRBuilderBase& code = builder.code();
  llvm::CallInst* made = code.CreateCall(
      code.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, llvm::FunctionType::get(typeOf(builder, result, lanes), types, /*isVarArg=*/false)),
      values);
  // Or LLVM might call another function of the library instead, which kernels may not import.
  if (!made->getCalledFunction()->isIntrinsic())
    made->addFnAttr(llvm::Attribute::NoBuiltin);
  return {made, result, &builder};
}

Lanes operator+(const Lanes& a, const Lanes& b) {
  return binary(a, b, Instruction::FAdd, Instruction::Add);
}
Lanes operator-(const Lanes& a, const Lanes& b) {
  return binary(a, b, Instruction::FSub, Instruction::Sub);
}
Lanes operator*(const Lanes& a, const Lanes& b) {
  return binary(a, b, Instruction::FMul, Instruction::Mul);
}
Lanes operator-(const Lanes& a) { return a.number(-0.0) - a; }

Lanes divide(const Lanes& a, const Lanes& b) {
  const auto op = byKind(a, Instruction::FDiv, Instruction::SDiv, Instruction::UDiv);
  if (isFloat(a.dtype))
    return binary(a, b, op, op);
  // The processor traps on a divisor of 0, and on the most negative number over -1.
  const Lanes zero = a.number(0), one = a.number(1);
  const Lanes negates = isSignedInteger(a.dtype) ? b == a.number(-1) : one == zero;
  const Lanes quotient = binary(a, select((b == zero) | negates, one, b), op, op);
  return select(b == zero, zero, select(negates, -a, quotient));
}

Lanes multiplyAdd(const Lanes& a, const Lanes& b, const Lanes& c) {
  if (!isFloat(a.dtype))
    return a * b + c;
  return a.with(
      code(a).CreateIntrinsic(intrinsic::fma, {a.value->getType()}, {a.value, b.value, c.value}));
}

/// On ARMv7, only the instruction that rounds twice can take a factor from a lane.
Lanes addProduct(const Lanes& a, const Lanes& b, const Lanes& sum) {
  return a.builder->variant().has(GraftArmv7) ? sum + a * b : multiplyAdd(a, b, sum);
}

Lanes operator&(const Lanes& a, const Lanes& b) {
  return a.with(code(a).CreateAnd(a.value, b.value));
}
Lanes operator|(const Lanes& a, const Lanes& b) {
  return a.with(code(a).CreateOr(a.value, b.value));
}
Lanes operator^(const Lanes& a, const Lanes& b) {
  return a.with(code(a).CreateXor(a.value, b.value));
}
Lanes operator!(const Lanes& a) { return a.with(code(a).CreateNot(a.value)); }

Lanes operator<<(const Lanes& a, int count) { return a.with(code(a).CreateShl(a.value, count)); }
Lanes operator>>(const Lanes& a, int count) { return shiftedRight(a, a.integer(count)); }

Lanes shiftLeft(const Lanes& a, const Lanes& count) {
  return unlessShiftedOut(a.with(code(a).CreateShl(a.value, lastBitOrFewer(count).value)), count);
}

Lanes shiftRight(const Lanes& a, const Lanes& count) {
  const Lanes shifted = shiftedRight(a, lastBitOrFewer(count));
  return isSignedInteger(a.dtype) ? shifted : unlessShiftedOut(shifted, count);
}

Lanes operator<(const Lanes& a, const Lanes& b) {
  return compare(byKind(a, CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT), a, b);
}
Lanes operator<=(const Lanes& a, const Lanes& b) {
  return compare(byKind(a, CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE), a, b);
}
Lanes operator==(const Lanes& a, const Lanes& b) {
  return compare(isFloat(a.dtype) ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ, a, b);
}
Lanes isNan(const Lanes& a) { return compare(CmpInst::FCMP_UNO, a, a); }

Lanes select(const Lanes& condition, const Lanes& a, const Lanes& b) {
  const Lanes mask =
      condition.dtype == DType::Bool ? condition : !(condition == condition.number(0));
  return a.with(code(a).CreateSelect(mask.value, a.value, b.value));
}

Lanes max(const Lanes& a, const Lanes& b) {
  return extreme(byKind(a, intrinsic::maximum, intrinsic::smax, intrinsic::umax), CmpInst::FCMP_OGT,
                 a, b);
}
Lanes min(const Lanes& a, const Lanes& b) {
  return extreme(byKind(a, intrinsic::minimum, intrinsic::smin, intrinsic::umin), CmpInst::FCMP_OLT,
                 a, b);
}

Lanes abs(const Lanes& a) {
  return isFloat(a.dtype) ? unary(intrinsic::fabs, a) : select(a < a.number(0), -a, a);
}

/// ARMv7 has no instruction for this or the next. A number this large has no bits for a fraction.
Lanes nearbyint(const Lanes& a) {
  if (!a.builder->variant().has(GraftArmv7))
    return unary(intrinsic::roundeven, a);
  const Lanes size = abs(a), large = a.number(a.dtype == DType::F64 ? 0x1p52 : 0x1p23);
  const Lanes whole = select(size < large, size + large - large, size);
  return a.with(code(a).CreateCopySign(whole.value, a.value));
}

Lanes floor(const Lanes& a) {
  if (!a.builder->variant().has(GraftArmv7))
    return unary(intrinsic::floor, a);
  const Lanes nearest = nearbyint(a);
  return select(a < nearest, nearest - a.number(1), nearest);
}

Lanes sqrt(const Lanes& a) { return unary(intrinsic::sqrt, a); }

} // namespace graft::cpu
