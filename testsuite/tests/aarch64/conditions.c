// Compares, branches and selects.
// RUN: -O2
#include <stdint.h>

void act(void);

// CHECK-LABEL: on_bit:
// CHECK-NOT: tst
// CHECK: tb{{n?}}z x0, #40
void on_bit(uint64_t x) { if (x >> 40 & 1) act(); }

// CHECK-LABEL: on_narrow_sign:
// CHECK-NOT: sxtb
// CHECK: tb{{n?}}z w0, #7
void on_narrow_sign(int8_t x) { if (x < 0) act(); }

// CHECK-LABEL: both:
// CHECK: cmp
// CHECK-NEXT: ccmp
// CHECK-NEXT: cset w0
int both(int a, int b, int c, int d) { return (a < b) & (c == d); }

// CHECK-LABEL: count_if:
// CHECK: cmp w1, w2
// CHECK-NEXT: cinc w0, w0, lt
int count_if(int n, int a, int b) { return n + (a < b); }

// CHECK-LABEL: one_compare_for_two:
// CHECK: cmp
// CHECK-NOT: cmp
// CHECK: ret
long one_compare_for_two(int a, int b, long x, long y, long *out) { *out = a < b ? x : y; return a < b ? y : x; }

// CHECK-LABEL: reduce:
// CHECK: subs [[D:w[0-9]+]], w0, w1
// CHECK-NEXT: csel
unsigned reduce(unsigned x, unsigned m) { return x >= m ? x - m : x; }

// Only one of two narrow operands needs an instruction to extend it.
// CHECK-LABEL: narrow_order:
// CHECK: and [[A:w[0-9]+]], w{{[01]}}, #0xff
// CHECK-NEXT: cmp [[A]], w{{[01]}}, uxtb
int narrow_order(uint8_t a, uint8_t b) { return a < b; }

// CHECK-LABEL: saturating:
// CHECK: adds
// CHECK-NEXT: csinv
unsigned saturating(unsigned a, unsigned b) { unsigned sum; return __builtin_add_overflow(a, b, &sum) ? -1u : sum; }

int zero(void), one(void), two(void), three(void), four(void), five(void);

// CHECK-LABEL: dense:
// CHECK: ldrsw
// CHECK: br x
int dense(int x) {
    switch (x) {
    case 0: return zero();
    case 1: return one();
    case 2: return two();
    case 3: return three();
    case 4: return four();
    case 5: return five();
    }
    return -1;
}

// CHECK-LABEL: few_targets:
// CHECK-NOT: br x
// CHECK: lsr
// CHECK: .size few_targets
void few_targets(int c) { switch (c) { case ' ': case '\t': case '\n': case '\r': case ',': act(); } }
