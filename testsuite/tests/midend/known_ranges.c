// Extensions that go because of what is known about a value, and near misses that must stay.
// RUN: -O2
#include <stdint.h>

// CHECK-LABEL: from_constant_table:
// CHECK-NOT: #0xff
// CHECK: ret
int from_constant_table(int i, int scale) {
    static const uint8_t widths[] = {1, 2, 4, 8, 100};
    return (uint8_t)(widths[i] * 2 + 1) * scale;
}

// CHECK-LABEL: from_larger_table:
// CHECK: {{#0xff|ubfiz|bfi}}
int from_larger_table(int i, int scale) {
    static const uint8_t widths[] = {1, 2, 4, 8, 200};
    return (uint8_t)(widths[i] + 100) * scale;
}

static uint8_t depths[64];
void set_depth(int i, unsigned depth) { depths[i] = depth & 31; }

// CHECK-LABEL: from_static_array:
// CHECK-NOT: #0xff
// CHECK: ret
int from_static_array(int i, int scale) { return (uint8_t)(depths[i] + 1) * scale; }

__attribute__((noinline)) static int of_known_arguments(int code, int scale) { return (uint8_t)code * scale; }
__attribute__((noinline)) static int known_result(unsigned x) { return x % 200; }

// CHECK-LABEL: caller:
// CHECK-NOT: #0xff
// CHECK: .size caller
int caller(unsigned x, int scale) {
    return of_known_arguments(x & 63, scale) + of_known_arguments(7, x) + (uint8_t)known_result(x) * scale;
}

// CHECK-LABEL: under_a_test:
// CHECK-NOT: #0xff
// CHECK: ret
int under_a_test(const uint8_t *p, int scale) {
    uint8_t c = *p;
    if (c >= 'A' && c <= 'Z') c += 32;
    return c * scale;
}

// CHECK-LABEL: bounded_counter:
// CHECK-NOT: #0xff
// CHECK: .size bounded_counter
int bounded_counter(const int *p, int limit) {
    int total = 0;
    for (uint8_t i = 0; i < 200 && total < limit; i++) total += *p++ * i;
    return total;
}

// CHECK-LABEL: masked_load:
// CHECK: ldrb w0, [x0, #8]
// CHECK-NEXT: ret
unsigned masked_load(const unsigned *p) { return p[2] & 0xff; }

__attribute__((noinline)) static int of_extended_argument(uint8_t code, int scale) { return code * scale; }
int passes_loads(const uint8_t *p) { return of_extended_argument(p[0], 3) + of_extended_argument(p[1], p[2]); }

// Static functions come last.
// CHECK-LABEL: of_known_arguments:
// CHECK-NOT: #0xff
// CHECK: ret
// CHECK-LABEL: of_extended_argument:
// CHECK-NOT: #0xff
// CHECK: ret
