#include "codegen/cpu/narrow.h"

#include "codegen/cpu/arithmetic.h"

#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>

namespace graft::cpu {
namespace {

using enum DType;

/// The first or the second 16 bits of each word.
Lanes halfOf(const Lanes& words, int which) {
  return shuffle({words.bitsAs(U16)}, words.count(), [&](int lane) { return 2 * lane + which; });
}

Lanes realOf(const Lanes& words, int which, DType type) {
  if (type == F16)
    return halfOf(words, which).bitsAs(F16).to(F32);
  return (which == 0 ? words << 16 : words & words.integer(0xffff0000)).bitsAs(F32);
}

Lanes addHalves(const Lanes& sums, const Lanes& a, const Lanes& b, DType type) {
  if (sums.dtype == U32)
    return multiplyAdd(a.bitsAs(F16), b.bitsAs(F16), sums.bitsAs(F16)).bitsAs(U32);
  if (type == BF16 && sums.builder->variant().has(GraftAvx512Bf16))
    return call("llvm.x86.avx512bf16.dpbf16ps.512", F32, sums.count(),
                {sums, a.bitsAs(BF16), b.bitsAs(BF16)});
  return multiplyAdd(realOf(a, 0, type), realOf(b, 0, type),
                     multiplyAdd(realOf(a, 1, type), realOf(b, 1, type), sums));
}

Lanes addBytesOnX86(Lanes sums, const Lanes& a, const Lanes& b, DType type) {
  const Variant& variant = sums.builder->variant();
  if (type == U8 && variant.hasDotProduct(type))
    return call(fmt::format("llvm.x86.avx512.vpdpbusd.{}", 8 * variant.vectorBytes), I32,
                sums.count(), {sums, a, b});
  // `vpmaddubsw` would saturate, so the even bytes and the odd ones are widened in turn.
  const auto widened = [](const Lanes& words, int which, DType of) {
    const Lanes pairs = words.bitsAs(of == I8 ? I16 : U16);
    return (which == 0 ? pairs << 8 : pairs) >> 8;
  };
  for (int which : {0, 1})
    sums = sums + call(variant.has(GraftAvx512) ? "llvm.x86.avx512.pmaddw.d.512"
                                                : "llvm.x86.avx2.pmadd.wd",
                       I32, sums.count(), {widened(a, which, type), widened(b, which, I8)});
  return sums;
}

/// An instruction that both kinds of ARM have, under two names.
Lanes callNeon(std::string_view aarch64, std::string_view armv7, DType result, int lanes,
               const std::vector<Lanes>& arguments) {
  return call(arguments[0].builder->variant().has(GraftArmv7)
                  ? fmt::format("llvm.arm.neon.{}", armv7)
                  : fmt::format("llvm.aarch64.neon.{}", aarch64),
              result, lanes, arguments);
}

Lanes addBytesOnArm(Lanes sums, const Lanes& a, const Lanes& b, DType type) {
  if (type == U8) {
    const Lanes signs = a.integer(0x80808080);
    return addBytesOnArm(sums, a ^ signs, b, I8) - addBytesOnArm(sums.number(0), signs, b, I8);
  }
  if (sums.builder->variant().has(GraftDotProduct)) {
    // Only the second factor can be a lane of a register.
    const bool swaps = llvm::isSplatValue(a.value);
    return call("llvm.aarch64.neon.sdot.v4i32.v16i8", I32, sums.count(),
                {sums, (swaps ? b : a).bitsAs(I8), (swaps ? a : b).bitsAs(I8)});
  }
  // Two products of -128 would overflow 16 bits, so each is widened again before it is added.
  for (int which : {0, 1}) {
    const Lanes products = callNeon("smull.v8i16", "vmulls.v8i16", I16, 2 * sums.count(),
                                    {halfOf(a, which).bitsAs(I8), halfOf(b, which).bitsAs(I8)});
    sums =
        sums + callNeon("saddlp.v4i32.v8i16", "vpaddls.v4i32.v8i16", I32, sums.count(), {products});
  }
  return sums;
}

/// Repeats the vectors of x to make four.
std::array<Lanes, 4> fourOf(const Lanes& x) {
  const int lanes = static_cast<int>(x.builder->variant().lanes());
  std::array<Lanes, 4> four;
  for (int i = 0; i < 4; ++i)
    four[i] = x.part(i * lanes % x.count(), lanes);
  return four;
}

/// x86 packs within each 16 bytes.
Lanes inOrder(const Lanes& packed) {
  const int lanes = packed.count() / 4;
  return shuffle({packed}, packed.count(),
                 [&](int lane) { return lane % lanes / 4 * 16 + lane / lanes * 4 + lane % 4; });
}

Lanes roundFourOnX86(const std::array<Lanes, 4>& x, DType type, int64_t zero) {
  const int lanes = x[0].count();
  const bool isWide = x[0].builder->variant().has(GraftAvx512);
  const auto pack = [&](std::string_view name, DType to, const Lanes& a, const Lanes& b) {
    return call(
        fmt::format(fmt::runtime(isWide ? "llvm.x86.avx512.{}.512" : "llvm.x86.avx2.{}"), name), to,
        2 * a.count(), {a, b});
  };
  const auto rounded = [&](const Lanes& real) {
    const Lanes whole = real.builder->zeros(I32, lanes);
    const Lanes everyLane = real.builder->zeros(I16, 1).integer(-1),
                currentMode = real.builder->zeros(I32, 1).integer(4);
    return isWide ? call("llvm.x86.avx512.mask.cvtps2dq.512", I32, lanes,
                         {real, whole, everyLane, currentMode})
                  : call("llvm.x86.avx.cvt.ps2dq.256", I32, lanes, {real});
  };
  const auto pair = [&](size_t first) {
    const Lanes low = rounded(x[first]), steps = pack("packssdw", I16, low, rounded(x[first + 1]));
    return call(fmt::format("llvm.sadd.sat.v{}i16", 2 * lanes), I16, 2 * lanes,
                {steps, steps.integer(zero)});
  };
  const Lanes low = pair(0);
  return pack(type == U8 ? "packuswb" : "packsswb", type, low, pair(2));
}

Lanes roundFourOnArm(const std::array<Lanes, 4>& x, DType type, int64_t zero) {
  const auto narrowed = [](const Lanes& real) {
    // ARMv7 only truncates, but it saturates too. Past 2^22 the sum's error is of no account.
    const Lanes rounder = real.number(0x1.8p23);
    const Lanes whole =
        real.builder->variant().has(GraftArmv7)
            ? call("llvm.arm.neon.vcvtfp2fxs.v4i32.v4f32", I32, 4,
                   {real + rounder - rounder, real.builder->zeros(I32, 1).integer(1)}) >>
                  1
            : call("llvm.aarch64.neon.fcvtns.v4i32.v4f32", I32, 4, {real});
    return callNeon("sqxtn.v4i16", "vqmovns.v4i16", I16, 4, {whole});
  };
  const auto pair = [&](size_t first) {
    const Lanes steps = concatenate({narrowed(x[first]), narrowed(x[first + 1])});
    return callNeon(type == U8 ? "sqxtun.v8i8" : "sqxtn.v8i8",
                    type == U8 ? "vqmovnsu.v8i8" : "vqmovns.v8i8", type, 8,
                    {call("llvm.sadd.sat.v8i16", I16, 8, {steps, steps.integer(zero)})});
  };
  return concatenate({pair(0), pair(2)});
}

} // namespace

Lanes addProducts(const Lanes& sums, const Lanes& a, const Lanes& b, DType type) {
  if (!isByte(type))
    return addHalves(sums, a, b, type);
  return sums.builder->variant().has(GraftNeon) ? addBytesOnArm(sums, a, b, type)
                                                : addBytesOnX86(sums, a, b, type);
}

Lanes joinHalves(const Lanes& words) {
  const Lanes reals = words.bitsAs(F16).to(F32);
  const Lanes even = shuffle({reals}, words.count(), [](int lane) { return 2 * lane; });
  return even + shuffle({reals}, words.count(), [](int lane) { return 2 * lane + 1; });
}

Lanes roundTo(const Lanes& x, DType type, int64_t zero) {
  const Variant& variant = x.builder->variant();
  if (x.count() % variant.lanes() != 0 || x.count() > 4 * variant.lanes())
    return cast(nearbyint(x) + x.number(static_cast<double>(zero)), type);
  const Lanes levels = variant.has(GraftNeon) ? roundFourOnArm(fourOf(x), type, zero)
                                              : inOrder(roundFourOnX86(fourOf(x), type, zero));
  return levels.part(0, x.count());
}

Lanes roundAndLookUp(const Lanes& x, int64_t zero, const Lanes& table) {
  const Lanes places = roundFourOnX86(fourOf(x), U8, zero).bitsAs(I8);
  const int bytes = places.count();
  const auto within = [&](int half) {
    return call(
        "llvm.x86.avx512.vpermi2var.qi.512", table.dtype, bytes,
        {table.part(2 * half * bytes, bytes), places, table.part((2 * half + 1) * bytes, bytes)});
  };
  const Lanes low = within(0);
  return inOrder(select(places < places.number(0), within(1), low)).part(0, x.count());
}

} // namespace graft::cpu
