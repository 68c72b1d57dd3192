#include "fibre.h"

#include "fail.h"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

/// Pushes the callee-saved registers and the return address, and pops those of another stack.
/// swapcontext would do, but makes two system calls.
extern "C" void emulationSwapStacks(void** save, void* resume);

#ifdef __x86_64__
constexpr int frameWords = 8, returnWord = 6;
__asm__(R"(
  .pushsection .text
  .globl emulationSwapStacks
emulationSwapStacks:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection)");
#elif defined(__aarch64__)
constexpr int frameWords = 20, returnWord = 1;
__asm__(R"(
  .pushsection .text
  .globl emulationSwapStacks
  .p2align 2
emulationSwapStacks:
  .irp pair, "d8,d9", "d10,d11", "d12,d13", "d14,d15", "x19,x20", "x21,x22", "x23,x24", "x25,x26", "x27,x28", "x29,x30"
  stp \pair, [sp, #-16]!
  .endr
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  .irp pair, "x29,x30", "x27,x28", "x25,x26", "x23,x24", "x21,x22", "x19,x20", "d14,d15", "d12,d13", "d10,d11", "d8,d9"
  ldp \pair, [sp], #16
  .endr
  ret
  .popsection)");
#else
#error "the emulation runs on x86-64 and AArch64"
#endif

namespace emulation {
namespace {

constexpr size_t stackBytes = 256 << 10, guardBytes = 64 << 10;

Fibre *leaving, *entering;

} // namespace

Fibre::Fibre(void (*body)()) : body_(body), stackBytes_(stackBytes) {
  void* mapping = mmap(nullptr, guardBytes + stackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping, guardBytes, PROT_NONE) != 0)
    fail("there is no memory for a thread's stack");
  char* bottom = static_cast<char*>(mapping) + guardBytes;
  stackBottom_ = bottom;
  // Tops a whole number of pages apart would all compete for the same sets of the cache.
  static size_t created = 0;
  const size_t stagger = created++ % 61 * 576;
  void** frame = reinterpret_cast<void**>(bottom + stackBytes - stagger) - frameWords;
  frame[returnWord] = reinterpret_cast<void*>(&start);
  stackPointer_ = frame;
}

void Fibre::switchTo(Fibre& next) {
  if (&next == this)
    return;
  leaving = this;
  entering = &next;
  __sanitizer_start_switch_fiber(nullptr, next.stackBottom_, next.stackBytes_);
  emulationSwapStacks(&stackPointer_, next.stackPointer_);
  finishSwitch();
}

void Fibre::start() {
  finishSwitch();
  entering->body_();
}

void Fibre::finishSwitch() {
  __sanitizer_finish_switch_fiber(nullptr, &leaving->stackBottom_, &leaving->stackBytes_);
}

} // namespace emulation
