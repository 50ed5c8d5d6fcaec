// 128-bit integers in register pairs, and long double by library calls.
// TARGETS: aarch64
// EXECUTE:
#include <string.h>

#include "../thumb/inputs/digest.h"

typedef unsigned __int128 u128;
typedef __int128 s128;

static u128 bits(long double x) {
    u128 word;
    memcpy(&word, &x, sizeof word);
    return x == x ? word : 1;
}

#define OVERFLOWS(builtin, type) ({ type r; int overflowed = builtin(a, b, &r); (u128)r * 3 + overflowed; })

#define OPERATIONS(X) \
    X(sums, u128, (a + b) ^ (a - b) * 3 ^ -a * 5 ^ (a + 7) * 9) X(multiply, u128, a * b) \
    X(widening, u128, (u128)(u64)a * (u64)b ^ (u128)((s128)(s64)a * (s64)b) * 3) \
    X(shifts, u128, a << (b & 127) ^ a >> (b >> 64 & 127) ^ (u128)((s128)a >> (b & 127))) \
    X(short_shifts, u128, a << (b & 63) ^ (u128)((s128)a >> (b & 63))) \
    X(constant_shifts, u128, a << 1 ^ a >> 64 ^ b << 100 ^ (u128)((s128)b >> 9) ^ (u128)((s128)a >> 70)) \
    X(compares, u128, (a < b) | (a == b) << 1 | ((s128)a > (s128)b) << 2 | ((s128)a <= -2) << 3 | (a > -1ull) << 4) \
    X(division, s128, b && b != -1 ? (u128)(a / b) ^ (u128)a % (u128)b * 3 ^ (u128)(a % b) * 5 : 0) \
    X(by_constants, s128, (u128)(a / 16) ^ (u128)a / 10 * 3 ^ (u128)(a % 1024) * 5 ^ (u128)b % ((u128)1 << 70)) \
    X(overflows, s128, OVERFLOWS(__builtin_mul_overflow, s128) ^ OVERFLOWS(__builtin_add_overflow, s128) * 5) \
    X(unsigned_overflows, u128, OVERFLOWS(__builtin_mul_overflow, u128) ^ OVERFLOWS(__builtin_sub_overflow, u128) * 5) \
    X(conversions, s128, bits(a) ^ bits((double)(u128)b) * 3 ^ (u128)(s128)((long double)a / 4)) \
    X(long_doubles, s128, ({ long double x = a, y = b; bits(x < y ? x * y + 0.1L : -x / y) + (x >= y) + (x / y != x / y); }))

#define DEFINE_WIDE(name, type, expression) \
    static NOINLINE u128 name(int misaligns, type a, type b) { return (expression) + misaligns; }
OPERATIONS(DEFINE_WIDE)

static u128 wide(unsigned i) { return i % 3 ? (u128)edges[i] << 64 | edges[i * 7 % COUNT(edges)] : (s128)(s64)edges[i]; }

#define RUN_WIDE(name, type, expression) \
    for (unsigned i = 0; i < COUNT(edges); i++) \
        for (unsigned j = 0; j < COUNT(edges); j++) { \
            u128 result = name(j & 1, wide(i), wide(j)); \
            mix(result); \
            mix(result >> 64); \
        } \
    report(#name);

int main(void) { OPERATIONS(RUN_WIDE) }
