// What folds into the address of a load or a store.
// RUN: -O2
// RUN(STATIC): -O2 -fno-pie
#include <stdint.h>

// CHECK-LABEL: signed_index:
// CHECK: ldr w0, [x0, w1, sxtw #2]
int signed_index(int *p, int i) { return p[i]; }

// CHECK-LABEL: unsigned_index:
// CHECK: ldrsh {{[wx]}}0, [x0, w1, uxtw #1]
int unsigned_index(int16_t *p, unsigned i) { return p[i]; }

// CHECK-LABEL: before:
// CHECK: ldur x0, [x0, #-8]
long before(long *p) { return p[-1]; }

// An extension that the access cannot do is written as one, and the access still scales.
// CHECK-LABEL: byte_index:
// CHECK: and [[I:w[0-9]+]], w1, #0xff
// CHECK-NEXT: ldr w0, [x0, x{{[0-9]+}}, lsl #2]
int byte_index(int *p, uint8_t i) { return p[i]; }

// CHECK-LABEL: copy_string:
// CHECK: ldrb [[C:w[0-9]+]], [x{{[0-9]+}}], #1
// CHECK-NEXT: strb [[C]], [x{{[0-9]+}}], #1
// CHECK-NEXT: cbnz [[C]]
void copy_string(char *to, const char *from) { while ((*to++ = *from++)) {} }

// CHECK-LABEL: push:
// CHECK: str w1, [x0, #-4]!
// CHECK-NEXT: ret
int *push(int *top, int value) { *--top = value; return top; }

// CHECK-LABEL: exchange:
// CHECK: ldp [[A:x[0-9]+]], [[B:x[0-9]+]], [x0, #16]
// CHECK-NEXT: stp [[B]], [[A]], [x0, #16]
void exchange(long *p) { long a = p[2], b = p[3]; p[2] = b; p[3] = a; }

// CHECK-LABEL: not_paired:
// CHECK-NOT: ldp
// CHECK: ret
long not_paired(volatile long *p) { return p[0] + p[1]; }

// A store that may change the second word keeps the loads apart.
// CHECK-LABEL: store_between:
// CHECK-NOT: ldp
// CHECK: ret
long store_between(long *p, long *q) { long a = p[0]; *q = 1; return a + p[1]; }

int first, second, third;
extern int elsewhere;

// CHECK-LABEL: one_global:
// CHECK: adrp [[P:x[0-9]+]], second
// CHECK-NEXT: ldr w0, {{\[}}[[P]], :lo12:second]
int one_global(void) { return second; }

// CHECK-LABEL: three_globals:
// CHECK: adrp
// CHECK-NOT: adrp
// CHECK: ret
int three_globals(void) { return first * second + third; }

// CHECK-LABEL: through_got:
// CHECK: adrp {{x[0-9]+}}, :got:elsewhere
// STATIC-LABEL: through_got:
// STATIC: ldr w0, [x{{[0-9]+}}, :lo12:elsewhere]
int through_got(void) { return elsewhere; }
