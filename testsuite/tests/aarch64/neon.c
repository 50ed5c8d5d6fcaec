// The NEON instruction that each kind of loop is selected as. Running it compares their encodings with the assembler's.
// RUN: -O2 -fno-math-errno
// RUN(SCALAR): -O2 -fno-vectorize
// RUN(SCALAR): -O3 -fno-tree-vectorize
// RUN(SCALAR): -Os
// EXECUTE: -fno-math-errno
// TARGETS: aarch64
// LEVELS: -O2
// SCALAR-NOT: {{(uqadd|umull2|ld3|uadalp)}}
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;

enum { MOST = 75, ROOM = 8 * MOST + 8 };
static u64 digest;
static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

// Defines the loop, and a constructor that runs it for every count.
#define LOOP(name, To, From, Total, ...) \
    __attribute__((noinline)) Total name(To *d, const From *a, const From *b, int n, Total r) { \
        for (int i = 0; i < n; i++) { __VA_ARGS__; } \
        return r; \
    } \
    __attribute__((constructor)) static void run_##name(void) { \
        static To d[ROOM]; \
        static From a[2 * ROOM]; \
        u64 state = 1, sum = 0; \
        for (int i = 0; i < 2 * ROOM; i++) { \
            state = state * 6364136223846793005u + 1442695040888963407u; \
            a[i] = (From)0.5 ? (From)(1 + (state >> 54)) : (From)((int64_t)state >> (i % 5 ? 20 : 59)); \
        } \
        for (int n = 0; n <= MOST; n++) { \
            sum = sum * 31 + (u64)name(d, a + n % 7, a + ROOM, n, (Total)n); \
            for (size_t i = 0; i < sizeof d; i++) sum = sum * 31 + ((u8 *)d)[i]; \
        } \
        digest += sum; \
    }
#define MAP(name, To, From, ...) LOOP(name, To, From, int, d[i] = (To)(__VA_ARGS__))

// CHECK-LABEL: {{^}}exclusive:
// CHECK: ldp q[[A:[0-9]+]], q{{[0-9]+}}, [x{{[0-9]+}}], #32
// CHECK: eor v{{[0-9]+}}.16b, v[[A]].16b
// CHECK: stp q{{.*}}], #32
// CHECK: ldr d{{.*}}], #8
// CHECK: str d{{.*}}], #8
MAP(exclusive, u8, u8, a[i] ^ b[i])

// In place, the load moves the pointer on.
// CHECK-LABEL: {{^}}in_place:
// CHECK: ldp q{{.*}}], #32
// CHECK: stp q{{.*}}, #-32]
MAP(in_place, u16, u16, d[i] + 0x1234)

// CHECK-LABEL: {{^}}saturating:
// CHECK-DAG: uqadd v{{[0-9]+}}.16b
// CHECK-DAG: uqsub v{{[0-9]+}}.16b
MAP(saturating, u8, u8, clamp(a[i] + b[i], 0, 255) ^ (a[i] > b[i] ? a[i] - b[i] : 0))

// CHECK-LABEL: {{^}}mixing:
// CHECK-DAG: sqadd v{{[0-9]+}}.8h
// CHECK-DAG: sqsub v{{[0-9]+}}.8h
MAP(mixing, s16, s16, clamp(a[i] + b[i], -32768, 32767) ^ clamp(a[i] - b[i], -32768, 32767))

// CHECK-LABEL: {{^}}averages:
// CHECK-DAG: urhadd
// CHECK-DAG: uhadd
// CHECK-DAG: shadd
// CHECK-DAG: uaba
MAP(averages, u8, u8, ((a[i] + b[i] + 1) / 2 ^ (a[i] + b[i + 1]) >> 1 ^ ((s8)a[i] + (s8)b[i + 2]) >> 1) + abs(a[i] - b[i]))

// CHECK-LABEL: {{^}}gain:
// CHECK: smull2
// CHECK: sqshrn2 v{{[0-9]+}}.8h, v{{[0-9]+}}.4s, #12
MAP(gain, s16, s16, clamp(a[i] * b[i] >> 12, -32768, 32767))

// CHECK-LABEL: {{^}}to_pixels:
// CHECK: sqshrun2 v{{[0-9]+}}.16b, v{{[0-9]+}}.8h, #4
MAP(to_pixels, u8, s16, clamp(a[i] >> 4, 0, 255))

// CHECK-LABEL: {{^}}limited:
// CHECK: uqshrn2 v{{[0-9]+}}.16b, v{{[0-9]+}}.8h, #3
MAP(limited, u8, u16, clamp(a[i] >> 3, 0, 255))

// CHECK-LABEL: {{^}}grey:
// CHECK: ld3 {v28.16b, v29.16b, v30.16b}, [x{{[0-9]+}}], #48
// CHECK: umlal2
// CHECK: addhn2
MAP(grey, u8, u8, (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2] + 128) >> 8)

// CHECK-LABEL: {{^}}rounded:
// CHECK: rshrn2 v{{[0-9]+}}.16b, v{{[0-9]+}}.8h, #2
MAP(rounded, u8, u8, (a[i] + 2 * a[i + 1] + a[i + 2] + 2) >> 2)

// CHECK-LABEL: {{^}}cross:
// CHECK: smlsl2
MAP(cross, u32, s16, (u32)(a[i] * b[i + 1]) - (u32)(a[i + 1] * b[i]))

// CHECK-LABEL: {{^}}hex:
// CHECK: tbl
// CHECK: st2
LOOP(hex, char, u8, int, d[2 * i] = "0123456789abcdef"[a[i] >> 4], d[2 * i + 1] = "0123456789abcdef"[a[i] & 15])

// CHECK-LABEL: {{^}}to_bits:
// CHECK: zip2
// CHECK: st4 {v{{[0-9]+}}.8h
LOOP(to_bits, u8, u8, int, u8 x = a[i]; for (int k = 0; k < 6; k++) d[8 * i + k] = x >> k & 1; d[8 * i + 6] = d[8 * i + 7] = x)

// CHECK-LABEL: {{^}}backwards:
// CHECK: rev64 v{{[0-9]+}}.4s
// CHECK: rev32 v{{[0-9]+}}.16b
MAP(backwards, u32, u32, __builtin_bswap32(a[n - 1 - i]))

// CHECK-LABEL: {{^}}upper_case:
// CHECK: cmhi
// CHECK: {{bsl|bit|bif}}
MAP(upper_case, u8, u8, a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i])

// CHECK-LABEL: {{^}}counts:
// CHECK-DAG: cnt
// CHECK-DAG: clz v{{[0-9]+}}.8h
// CHECK-DAG: ushl
MAP(counts, u16, u16, __builtin_popcount(a[i]) + __builtin_clz(b[i] | 1) + (a[i] >> (b[i] & 15)))

// CHECK-LABEL: {{^}}constants:
// CHECK-DAG: movi v{{[0-9]+}}.4s, #18, msl #16
// CHECK-DAG: mvni v{{[0-9]+}}.4s, #52, lsl #8
// CHECK-DAG: movi v{{[0-9]+}}.2d, #0xff0000ffff0000ff
MAP(constants, u32, u32, ((a[i] + 0x12ffff) & ~0x3400u) * (b[i] ^ 0xff0000ff))

// CHECK-LABEL: {{^}}differences:
// CHECK: uabd v{{[0-9]+}}.16b
// CHECK: uadalp v{{[0-9]+}}.4s
// CHECK: addv s
LOOP(differences, u8, u8, u32, r += abs(a[i] - b[i]))

// CHECK-LABEL: {{^}}matches:
// CHECK: cmeq v{{[0-9]+}}.16b
// CHECK: sadalp v{{[0-9]+}}.2d
LOOP(matches, u8, u8, u64, if (a[i] == 0) r++)

// CHECK-LABEL: {{^}}dot:
// CHECK: smlal2 v{{[0-9]+}}.2d
LOOP(dot, u8, s32, u64, r += (u64)((int64_t)a[i] * b[i]))

// CHECK-LABEL: {{^}}greatest:
// CHECK: smaxv b
LOOP(greatest, u8, s8, int, if (a[i] > r) r = a[i])

// CHECK-LABEL: {{^}}delta:
// CHECK: ext v{{.*}}, #14
LOOP(delta, u16, u16, u16, u16 x = a[i]; d[i] = x - r; r = x)

// CHECK-LABEL: {{^}}floats:
// CHECK-DAG: fdiv v{{[0-9]+}}.4s
// CHECK-DAG: fsqrt
// CHECK-DAG: fabs
// CHECK-DAG: fminnm
// CHECK-DAG: fmaxnm
// CHECK-DAG: fcvtzs v
MAP(floats, s32, float, __builtin_fminf(__builtin_sqrtf(a[i]), 20) + __builtin_fmaxf(__builtin_fabsf(a[i] - b[i]) / 3, 9))

// CHECK-LABEL: {{^}}doubles:
// CHECK: ucvtf v{{[0-9]+}}.2d
// CHECK: fmla v{{[0-9]+}}.2d
MAP(doubles, double, u16, (double)(u32)a[i] * 0.5 + (double)(u32)b[i])

// No register keeps a whole vector across a call.
// CHECK-LABEL: {{^}}across_calls:
__attribute__((noinline)) static void disturb(void) {
    __asm__ volatile("" ::: "v8", "v9", "memory");
    for (int i = 0; i < 64; i++) digest += (u8)(digest >> i);
}

__attribute__((noinline)) u32 across_calls(u32 *rows, u32 key, int count) {
    for (int row = 0; row < count; row++, disturb())
        for (int i = 0; i < 16; i++) rows[16 * row + i] += key * (u32)i ^ key;
    return rows[16 * count - 1];
}

int main(void) {
    static u32 rows[80];
    printf("%llx\n", (unsigned long long)digest);
    printf("%x\n", across_calls(rows, (u32)digest, 5));
}
