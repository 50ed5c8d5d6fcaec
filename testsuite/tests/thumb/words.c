// Fields, conditions and products of 32 bits and fewer, at the edges of each range.
// TARGETS: thumb m3
#include "inputs/digest.h"

#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

#define OPERATIONS(X) \
    X(fields, u32, (a >> 5 & 0x3ff) + (s8)(b >> 8) + (u8)(a >> 24) + ((s32)(b << 3) >> 20)) \
    X(extend_and_add, u32, (a + (u8)b) ^ (a + (s16)(b >> 16)) ^ (b + (u16)(a >> 8))) \
    X(insert, u32, (a & ~0xff0u) | (b << 4 & 0xff0)) X(insert_low, u32, (a & ~0x1fffu) | (b & 0x1fff)) \
    X(pack, u32, (a & 0xffff) | b << 16) X(append, u32, (a >> 26) | (b & 0x3f) << 6) X(clear, u32, a & 0xfff0000f) \
    X(complements, u32, (a & ~b) ^ (b | ~(a << 3)) ^ (a | 0xffffff0f) ^ (b & 0xffff00ff)) \
    X(constants, u32, (a + 4095) ^ (b - 0x12345) ^ (0x3fc - a) ^ (a + 0xff00ff00) ^ (b - 40000)) \
    X(multiples, u32, a * 9 ^ b * 15 ^ a * -7 ^ (b * 100 + a) ^ (a - a * b)) \
    X(halfwords, u32, (u32)((s16)a * (s16)(b >> 16)) + (u32)((s16)(a >> 16) * (s16)b)) \
    X(saturate, s32, (u32)(CLAMP(a, -128, 127) + CLAMP(b >> 3, 0, 1023) * 256)) \
    X(extremes, s32, (u32)((a < 0 ? 0 : a) ^ (b > 0 ? 0 : b) ^ (a < b ? a : b) ^ (a > 1000 ? 1000 : a))) \
    X(booleans, u32, (a == b) | (a != 7) << 1 | (a < b) << 2 | (a >= 300) << 3 | (a > b) << 4 | ((s32)a >= 0) << 5) \
    X(small_booleans, u16, (a < b) | (a > 100) << 1 | (a <= 0x7fff) << 2 | (a >= b) << 3) \
    X(signed_booleans, s8, (a < b) | (a > -3) << 1 | (a < 0) << 2 | (a == -128) << 3 | ((u8)a < (u8)b) << 4) \
    X(masks, u32, (u32)(-(a < b) & 5) | (u32)(-(a == b) & 8) | (u32)(-((s32)a < 0) & 16)) \
    X(counting, u32, (a + (a >= b)) ^ (b - (a < b)) * 3 ^ (a + (b == 7)) * 5) \
    X(bit_tests, u32, (a & 0x100 ? b : 3) + (a & 0xffff ? 1 : b) + (a >> 9 ? a : b) + (a & b ? 4 : 9)) \
    X(dirty_compares, u32, ((u8)(a + b) < (u8)(a - b)) + 2 * ((s16)(a * 3) > (s16)(b + 1)) + 4 * ((u8)(a + 1) == (u8)-b)) \
    X(dirty_ranges, u32, ((u8)(a + b) < 16) + 2 * ((u16)(a - b) > 4095) + 4 * ((s8)(a ^ b) < 0) + 8 * ((u8)(a - 48) < 10)) \
    X(both, u32, (a < 100) & (b < 7) ? a : b) X(either, u32, (a == 1) | (b == 2) ? a + 9 : b) \
    X(unlike, s32, (a > 5) & (b != 0) ? a : 77) X(unrelated, s32, (a < b) | ((u32)a > 99) ? a : b) \
    X(shifts, u32, a << (b & 31) ^ a >> (b & 15) ^ (u32)((s8)a >> (b & 7)) ^ (a >> (b & 31) | a << (-b & 31))) \
    X(swaps, u32, __builtin_bswap32(a) + __builtin_bswap16(b) + (s16)__builtin_bswap16(a)) \
    X(counts, u32, a ? __builtin_clz(a) + 32 * __builtin_ctz(a) + 1024 * __builtin_popcount(b) : 0)

OPERATIONS(DEFINE)

int main(void) { OPERATIONS(RUN) }
