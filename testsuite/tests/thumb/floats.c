// Floating point in hardware, in software, and half in each.
// TARGETS: thumb m3 m4f
// EXECUTE: -ffp-contract=off
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "inputs/digest.h"

static volatile const double numbers[] = {0, -0.0, 1, -1, 0.5, 31, 1.0 / 3, -1234.5678, 3e9, 1e15, INFINITY, NAN};

static u64 bits(double x) {
    u64 word;
    memcpy(&word, &x, sizeof word);
    return x == x ? word : 1;
}

#define IN_RANGE(low, high, cast) (a > (low) && a < (high) ? (u64)(cast)a : 0)
#define FOR_TYPE(X, T) \
    X(T##_arithmetic, T, bits(a + b) ^ bits(a - b) * 3 ^ bits(a * b) * 5 ^ bits(a / b) * 7) \
    X(T##_products, T, bits(a * b + b) ^ bits(a - a * b) * 3 ^ bits(a * a - b) * 5 ^ bits(-(b * b)) * 7) \
    X(T##_constants, T, bits(a * (T)0.1 + (T)2.5)) \
    X(T##_signs, T, bits(-a) ^ bits(fabs(b)) * 3 ^ bits(copysign(a, b)) * 5) \
    X(T##_compares, T, (a < b) | (a <= b) << 1 | (a > 0) << 2 | (a >= b) << 3 | (a == b) << 4 | (a != b) << 5 \
        | !(a < b) << 6 | isunordered(a, b) << 7 | islessgreater(a, b) << 8 | !islessgreater(a, b) << 9) \
    X(T##_select, T, bits(a < b ? a : b) ^ bits(a != 0 ? 2 : b) * 3) \
    X(T##_to_integers, T, IN_RANGE(-2e9, 2e9, s32) ^ IN_RANGE(0, 4e9, u32) * 3 ^ IN_RANGE(-1e18, 1e18, s64) * 5 \
        ^ IN_RANGE(0, 1e19, u64) * 7 ^ IN_RANGE(-100, 100, s8) * 9)
#define ON_FLOATS(X) FOR_TYPE(X, float) FOR_TYPE(X, double)
#define ON_INTEGERS(X) \
    X(from_double_words, u64, bits(a) ^ bits((s64)b) * 3 ^ bits((float)a) * 5 ^ bits((float)(s64)b) * 7) \
    X(from_words, u32, bits(a) ^ bits((s32)b) * 3 ^ bits((float)a) * 5 ^ bits((float)(s8)b) * 7)

ON_FLOATS(DEFINE)
ON_INTEGERS(DEFINE)

#define RUN_FLOATS(name, type, expression) \
    for (unsigned i = 0; i < COUNT(numbers); i++) \
        for (unsigned j = 0; j < COUNT(numbers); j++) mix(name(numbers[i], numbers[j])); \
    report(#name);

struct __attribute__((packed)) unaligned { char tag; float single; double pair; };

static NOINLINE void swap_fields(struct unaligned *fields) {
    float single = fields->single + 1;
    fields->single = fields->pair;
    fields->pair = single * 0.25;
}

static NOINLINE double sum(float first, int count, ...) {
    va_list rest;
    va_start(rest, count);
    double total = first;
    while (count--) total += va_arg(rest, double) * va_arg(rest, int);
    va_end(rest);
    return total;
}

int main(void) {
    ON_FLOATS(RUN_FLOATS)
    ON_INTEGERS(RUN)
    static struct unaligned fields = {0, 2.5, 7};
    swap_fields(&fields);
    mix(bits(fields.single) ^ bits(fields.pair) * 3);
    report("unaligned");
    mix(bits(sum(0.5f, 3, 1.5, 2, numbers[5], 4, 8.0, 16)));
    report("variadic");
}
