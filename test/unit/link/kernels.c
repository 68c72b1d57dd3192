// Stands in for generated kernels. Each variant is this file, with VARIANT_TAG set apart.

#include <math.h>
#include <stdint.h>
#include <string.h>

struct Operand {
  uint64_t base, offset;
};

#define KERNEL(name)                                                                               \
  int32_t name(const uint64_t* bases, const struct Operand* operands, void* scratch,               \
               int32_t first, int32_t end)
#define OPERAND(index) ((float*)(bases[operands[index].base] + operands[index].offset))
#define TEXT(tokens) #tokens
#define EXPANDED_TEXT(macro) TEXT(macro)

// A weak symbol in a COMDAT group, as a compiler emits a helper.
__asm__(".pushsection .rodata.tag,\"aG\",%progbits,tagInGroup,comdat\n"
        ".weak tagInGroup\n.hidden tagInGroup\n.balign 4\n"
        "tagInGroup: .long " EXPANDED_TEXT(VARIANT_TAG) "\n.popsection");
extern const int32_t tagInGroup __attribute__((visibility("hidden")));

KERNEL(multiply) {
  float* product = (float*)scratch;
  for (int32_t task = first; task < end; ++task)
    product[task - first] = OPERAND(0)[task] * OPERAND(1)[task];
  memcpy(OPERAND(2) + first, product, (end - first) * sizeof(float));
  return 0;
}

/// Reads across tasks, so it needs the whole of the step before.
KERNEL(reversedPower) {
  (void)scratch;
  for (int32_t task = first; task < end; ++task)
    OPERAND(2)[task] = powf(OPERAND(0)[3 - task], OPERAND(1)[0]);
  return 0;
}

/// Gives a count of its calls, the variant's tag, and 0 if denormals are flushed.
KERNEL(report) {
  (void)scratch, (void)first, (void)end;
  volatile float denormal = 0x1p-140F;
  OPERAND(1)[0] = ++OPERAND(0)[0];
  OPERAND(1)[1] = (float)tagInGroup;
  OPERAND(1)[2] = denormal * 0x1p127F;
  return 0;
}

#ifdef CALLS
void CALLS(void*);
KERNEL(forbidden) {
  (void)bases, (void)operands, (void)first, (void)end;
  CALLS(scratch);
  return 0;
}
#endif
