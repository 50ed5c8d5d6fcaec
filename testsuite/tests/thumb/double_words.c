// 64-bit arithmetic in register pairs, with halves that are constant, extended or unused.
// TARGETS: thumb m3 aarch64
#include "inputs/digest.h"

#define OVERFLOWS(builtin, type) ({ type r; int overflowed = builtin(a, b, &r); (u64)r * 3 + overflowed; })

static inline u64 classify(u64 a) {
    switch (a) {
    case 0: case 2: return 10;
    case 7: case 0x100000001: return 11;
    case 0xffffffff: return 12;
    case 0x100000000: case -1: return 13;
    case -2: return 14;
    default: return a;
    }
}

static inline u64 sum_around_loop(u64 a, u64 b) {
    for (unsigned left = b & 7; left; left--) a = a * 5 + (a >> 40) + b;
    return a;
}

#define OPERATIONS(X) \
    X(add, u64, a + b) X(subtract, u64, a - b) X(negate, u64, -a) X(multiply, u64, a * b) \
    X(add_small, u64, a + 5) X(add_negative, u64, a - 0x1234) X(add_high, u64, a + 0x500000000) \
    X(from_constant, u64, 300 - a) X(add_word, u64, a + (u32)b) X(add_signed_word, u64, a + (s32)b) \
    X(low_of_sum, u64, (u32)(a * b + a)) X(high_of_sum, u64, (a + b) >> 32) \
    X(widening, u32, (u64)a * b) X(signed_widening, s32, (s64)a * b) X(mixed_widening, u64, (s64)(s32)a * (u16)b) \
    X(by_boolean, u64, (s64)(s32)a * (b > 5)) X(accumulate, u64, a + (u64)(u32)a * (u32)b) \
    X(signed_accumulate, u64, b + (s64)(s32)a * (s32)b) \
    X(two_addends, u64, (u64)(u32)a * (u32)b + (u32)(a >> 32) + (u32)(b >> 32)) \
    X(left, u64, a << (b & 63)) X(right, u64, a >> (b & 63)) X(signed_right, s64, a >> (b & 63)) \
    X(left_short, u64, a << (b & 31)) X(signed_right_short, s64, a >> (b & 31)) \
    X(word_left, u64, (u64)(u32)a << (b & 63)) X(bit, u64, 1ull << (b & 63)) \
    X(constant_shifts, u64, (a << 1) ^ (a << 32) ^ (b << 45) ^ (a >> 7) ^ (b >> 32) ^ (b >> 63)) \
    X(signed_constant_shifts, s64, (a >> 1) ^ (a >> 32) * 3 ^ (b >> 50)) \
    X(rotate, u64, a << (b & 63) | a >> (-b & 63)) X(rotate_constant, u64, a << 13 | a >> 51) \
    X(compares, u64, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > 0xffffffff) + 16 * (a >= 1000)) \
    X(signed_compares, s64, (a < b) + 2 * (a >= b) + 4 * (a < 0) + 8 * (a > -7) + 16 * (a <= 0x7fffffff)) \
    X(equal_constant, u64, (a == 0) + 2 * (a != 0x100000000) + 4 * (a == 7) + 8 * (a == -1)) \
    X(extremes, s64, (a < b ? a : b) ^ ((u64)a > (u64)b ? a : b) * 3ull) X(absolute, s64, a < 0 ? -(u64)a : a) \
    X(quotient, u64, b ? a / b : 0) X(remainder, u64, b ? a % b : 0) \
    X(signed_both, s64, b && b != -1 ? (u64)(a / b) * 3 + a % b : 0) \
    X(counts, u64, a ? __builtin_clzll(a) + 64 * __builtin_ctzll(a) + 4096 * __builtin_popcountll(b) : 0) \
    X(byte_swap, u64, __builtin_bswap64(a)) X(cases, u64, classify(a)) X(loop, u64, sum_around_loop(a, b)) \
    X(add_overflows, u64, OVERFLOWS(__builtin_add_overflow, u64)) \
    X(signed_add_overflows, s64, OVERFLOWS(__builtin_add_overflow, s64)) \
    X(subtract_overflows, u64, OVERFLOWS(__builtin_sub_overflow, u64)) \
    X(signed_subtract_overflows, s64, OVERFLOWS(__builtin_sub_overflow, s64)) \
    X(multiply_overflows, u64, OVERFLOWS(__builtin_mul_overflow, u64)) \
    X(signed_multiply_overflows, s64, OVERFLOWS(__builtin_mul_overflow, s64)) \
    X(word_overflows, u32, OVERFLOWS(__builtin_mul_overflow, u32) ^ OVERFLOWS(__builtin_add_overflow, u32) * 5) \
    X(signed_word_overflows, s32, OVERFLOWS(__builtin_mul_overflow, s32) ^ OVERFLOWS(__builtin_sub_overflow, s32) * 5) \
    X(byte_overflows, s8, OVERFLOWS(__builtin_mul_overflow, s8) ^ OVERFLOWS(__builtin_sub_overflow, s8) * 5)

OPERATIONS(DEFINE)

int main(void) { OPERATIONS(RUN) }
