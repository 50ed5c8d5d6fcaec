// An immediate operand may become constant only by inlining.
// RUN: -O2
// CHECK: hint #7
static inline __attribute__((always_inline)) void hint(int number) { __asm__ volatile("hint #%c0" : : "i"(number)); }
void clear(void) { hint(3 + 4); }
