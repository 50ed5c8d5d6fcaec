// Each of these is one instruction.
// RUN: -O2
#include <stdint.h>

// CHECK-LABEL: extract:
// CHECK: ubfx w0, w0, #5, #7
// CHECK-NEXT: ret
unsigned extract(unsigned x) { return x >> 5 & 127; }

// CHECK-LABEL: extract_signed:
// CHECK: sbfx w0, w0, #8, #8
// CHECK-NEXT: ret
int extract_signed(int x) { return (int8_t)(x >> 8); }

// CHECK-LABEL: widen_and_scale:
// CHECK: sbfiz x0, x0, #7, #32
// CHECK-NEXT: ret
long widen_and_scale(int x) { return (long)x * 128; }

// CHECK-LABEL: spread_bit:
// CHECK: sbfx w0, w0, #0, #1
// CHECK-NEXT: ret
unsigned spread_bit(unsigned x) { return -(x & 1); }

// CHECK-LABEL: insert:
// CHECK: bfi w0, w1, #8, #4
// CHECK-NEXT: ret
unsigned insert(unsigned x, unsigned y) { return (x & ~0xf00u) | (y & 15) << 8; }

// CHECK-LABEL: funnel:
// CHECK: extr x0, x0, x1, #24
// CHECK-NEXT: ret
uint64_t funnel(uint64_t high, uint64_t low) { return high << 40 | low >> 24; }

// CHECK-LABEL: add_extended:
// CHECK: add x0, x0, w1, sxth #2
// CHECK-NEXT: ret
long add_extended(long x, int16_t y) { return x + 4 * (long)y; }

// CHECK-LABEL: clear_shifted:
// CHECK: bic w0, w0, w1, lsr #3
// CHECK-NEXT: ret
unsigned clear_shifted(unsigned x, unsigned y) { return x & ~(y >> 3); }

// CHECK-LABEL: accumulate:
// CHECK: smaddl x0, w1, w2, x0
// CHECK-NEXT: ret
long accumulate(long sum, int a, int b) { return sum + (long)a * b; }

// CHECK-LABEL: times_nine:
// CHECK: add w0, w0, w0, lsl #3
// CHECK-NEXT: ret
int times_nine(int x) { return x * 9; }

// CHECK-LABEL: masked_shift:
// CHECK: lsl x0, x0, x1
// CHECK-NEXT: ret
uint64_t masked_shift(uint64_t x, uint8_t n) { return x << (n & 63); }

// CHECK-LABEL: not_negative:
// CHECK: bic w0, w0, w0, asr #31
// CHECK-NEXT: ret
int not_negative(int x) { return x < 0 ? 0 : x; }

// Any write of a W register clears the upper half.
// CHECK-LABEL: widened_sum:
// CHECK: add w0, w{{[01]}}, w{{[01]}}
// CHECK-NEXT: ret
uint64_t widened_sum(unsigned a, unsigned b) { return a + b; }

// A parameter's upper half is undefined.
// CHECK-LABEL: widened_parameter:
// CHECK: and x0, x0, #0xffffffff
uint64_t widened_parameter(unsigned a) { return a; }

// CHECK-LABEL: fused:
// CHECK: fmsub d0, d0, d1, d2
// CHECK-NEXT: ret
double fused(double a, double b, double c) { return c - a * b; }
