// Each pattern that has an instruction of its own.
// RUN: -O2 --target=thumb -fno-pie
#include <stdint.h>

// CHECK-LABEL: shifted_operand:
// CHECK: eor.w r0, r0, r1, lsr #3
// CHECK-NEXT: bx lr
uint32_t shifted_operand(uint32_t a, uint32_t b) { return a ^ b >> 3; }

// CHECK-LABEL: extend_and_add:
// CHECK: uxtab r0, r0, r1, ror #8
// CHECK-NEXT: bx lr
uint32_t extend_and_add(uint32_t a, uint32_t b) { return a + (uint8_t)(b >> 8); }

// CHECK-LABEL: extract:
// CHECK: ubfx r0, r0, #5, #10
// CHECK-NEXT: bx lr
uint32_t extract(uint32_t a) { return a >> 5 & 0x3ff; }

// CHECK-LABEL: insert:
// CHECK: bfi r0, r1, #4, #8
// CHECK-NEXT: bx lr
uint32_t insert(uint32_t a, uint32_t b) { return (a & ~0xff0u) | (b << 4 & 0xff0); }

// CHECK-LABEL: saturate:
// CHECK: usat r0, #8, r0, asr #6
// CHECK-NEXT: bx lr
uint8_t saturate(int a) { a >>= 6; return a < 0 ? 0 : a > 255 ? 255 : a; }

// CHECK-LABEL: saturate_signed:
// CHECK: ssat r0, #16, r0
// CHECK-NEXT: bx lr
int16_t saturate_signed(int a) { return a < -32768 ? -32768 : a > 32767 ? 32767 : a; }

// CHECK-LABEL: multiply_add:
// CHECK: mla r0, r{{[12]}}, r{{[12]}}, r0
int multiply_add(int a, int b, int c) { return a + b * c; }

// CHECK-LABEL: halfwords:
// CHECK: smla{{bt|tb}} r0, r{{[12]}}, r{{[12]}}, r0
// CHECK-NEXT: bx lr
int halfwords(int a, int b, int c) { return a + (int16_t)b * (c >> 16); }

// CHECK-LABEL: long_accumulate:
// CHECK: umlal r0, r1, r{{[23]}}, r{{[23]}}
// CHECK-NEXT: bx lr
uint64_t long_accumulate(uint64_t a, uint32_t b, uint32_t c) { return a + (uint64_t)b * c; }

// CHECK-LABEL: long_add:
// CHECK: adds r0, r{{[02]}}, r{{[02]}}
// CHECK-NEXT: adcs r1, r3
// CHECK-NEXT: bx lr
uint64_t long_add(uint64_t a, uint64_t b) { return a + b; }

// CHECK-LABEL: by_ten:
// CHECK: umull
// CHECK-NEXT: lsrs r0, r{{[0-3]}}, #3
uint32_t by_ten(uint32_t a) { return a / 10; }

// CHECK-LABEL: conditional:
// CHECK: cmp r0, r1
// CHECK-NEXT: it hs
// CHECK-NEXT: subhs r0, r0, r1
// CHECK-NEXT: bx lr
uint32_t conditional(uint32_t a, uint32_t b) { return a >= b ? a - b : a; }

// CHECK-LABEL: count_carry:
// CHECK: cmp r1, r2
// CHECK-NEXT: adc.w r0, r0, #0
uint32_t count_carry(uint32_t a, uint32_t b, uint32_t c) { return a + (b >= c); }

// CHECK-LABEL: is_zero:
// CHECK: clz r0, r0
// CHECK-NEXT: lsrs r0, r0, #5
int is_zero(int a) { return a == 0; }

// CHECK-LABEL: length:
// CHECK: ldrb r{{[0-3]}}, [r{{[0-3]}}{{.*}}#1{{\]!|$}}
const char *length(const char *text) {
    while (*text++ != ',') {}
    return text;
}

// CHECK-LABEL: unless_null:
// CHECK: cbz r0,
void unless_null(int *p, int a) {
    if (p) p[0] = a * a, p[7] = a + 1, p[9] = a - 1;
}

// CHECK-LABEL: wrapping_difference:
// CHECK: usub8 r0, r0, r1
// CHECK-NEXT: bx lr
uint8_t wrapping_difference(uint8_t a, uint8_t b) { return a - b; }

// The byte above would be added too.
// CHECK-LABEL: dirty_sum:
// CHECK-NOT: uadd8
// CHECK: uxtb
uint8_t dirty_sum(uint8_t a, uint16_t b) { return a + b; }
