// InstCombine: tests of the bits of one value become one `tst`, whatever the type of the result.
//
// RUN: -O2
#include <stdbool.h>

// CHECK-LABEL: either:
// CHECK: tst w0, #0x3
// CHECK-NEXT: cset w0, ne
// CHECK-NEXT: ret
int either(int x) { return (x & 1) || (x & 2); }

// CHECK-LABEL: either_as_bool:
// CHECK: tst w0, #0x3
// CHECK-NEXT: cset w0, ne
// CHECK-NEXT: ret
bool either_as_bool(int x) { return (x & 1) || (x & 2); }

// CHECK-LABEL: either_as_mask:
// CHECK: tst w0, #0x3
// CHECK-NEXT: csetm x0, ne
// CHECK-NEXT: ret
long either_as_mask(int x) { return -(long)((x & 1) || (x & 2)); }

// CHECK-LABEL: neither:
// CHECK: tst w0, #0x30
// CHECK-NEXT: cset w0, eq
// CHECK-NEXT: ret
int neither(int x) { return !(x & 16) && !(x & 32); }

// A compare of a quotient needs no division.
// CHECK-LABEL: one_digit:
// CHECK: cmp w0, #{{10|0xa}}
// CHECK-NEXT: cset w0, lo
// CHECK-NEXT: ret
int one_digit(unsigned x) { return x / 10 == 0; }
