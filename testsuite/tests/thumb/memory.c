// Only the instructions that allow it touch unaligned memory, and volatile accesses stay as they are.
// RUN: -O2 --target=thumb -fno-pie
#include <stdint.h>

struct __attribute__((packed)) wire { uint64_t pair; float single; };

// CHECK-LABEL: aligned_pair:
// CHECK: ldrd r0, r1, [r0, #8]
uint64_t aligned_pair(const uint64_t *p) { return p[1]; }

// CHECK-LABEL: unaligned_pair:
// CHECK-NOT: ldrd
// CHECK: bx lr
uint64_t unaligned_pair(const struct wire *p) { return p->pair; }

// CHECK-LABEL: unaligned_float:
// CHECK: ldr r0, [r0, #8]
// CHECK-NEXT: vmov s0, r0
float unaligned_float(const struct wire *p) { return p->single; }

// CHECK-LABEL: neighbours:
// CHECK: strd r2, r1, [r0]
void neighbours(int *p, int a, int b) { p[1] = a, p[0] = b; }

// CHECK-LABEL: registers:
// CHECK: str r1, [r0, #4]
// CHECK-NEXT: str r2, [r0]
void registers(volatile int *p, int a, int b) { p[1] = a, p[0] = b; }
