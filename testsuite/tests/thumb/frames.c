// Frames whose objects, spills and parameters are out of one instruction's reach, or whose size is not fixed.
// TARGETS: thumb m3 m4f
// EXECUTE:
// EXECUTE: -fno-omit-frame-pointer -fstack-clash-protection
#include <stdarg.h>
#include <string.h>

#include "inputs/digest.h"

struct odd { char bytes[7]; };
struct large { u32 words[20]; };
struct huge { u64 first; char bytes[5001]; };

static NOINLINE void fill(void *memory, size_t size, unsigned seed) {
    for (size_t at = 0; at < size; at++) ((u8 *)memory)[at] = seed += seed * 4 + 1;
}

static NOINLINE void take(const void *memory, size_t size) {
    for (size_t at = 0; at < size; at++) mix(((const u8 *)memory)[at]);
}

NOINLINE void by_value(int tag, struct large split, struct odd odd, struct huge huge, u64 after, double last) {
    take(&split, sizeof split);
    take(&odd, sizeof odd);
    take(huge.bytes, sizeof huge.bytes);
    mix(tag + huge.first + after + (u64)last);
}

NOINLINE u32 far_parameters(int a, int b, int c, int d, int e, double d0, double d1, double d2, double d3, double d4,
                            double d5, double d6, double d7, double d8, float f) {
    char buffer[70000];
    fill(buffer, sizeof buffer, a);
    take(buffer + 69990, 10);
    return buffer[4097] + b + c + d + e + (u32)(d0 + d1 + d2 + d3 + d4 + d5 + d6 + d7 + d8 * f);
}

NOINLINE u32 variable_length(int count, ...) {
    va_list rest;
    va_start(rest, count);
    _Alignas(64) char aligned[3] = {1, 2, 3};
    u32 total = (uintptr_t)aligned % 64;
    while (count--) {
        char bytes[va_arg(rest, int)];
        fill(bytes, sizeof bytes, count);
        total += far_parameters(1, 2, 3, 4, bytes[0], 1, 2, 3, 4, 5, 6, 7, 8, 9, 2) + va_arg(rest, u64);
        take(bytes, sizeof bytes);
    }
    va_end(rest);
    take(aligned, sizeof aligned);
    return total;
}

static NOINLINE int four(int a, int b, int c, int d) { return a + 2 * b + 3 * c + 4 * d; }
static int (*volatile indirect)(int, int, int, int) = four;

// The epilogue may not pop into the registers that the tail call passes.
NOINLINE int tail_call(int a, int b) {
    mix(a);
    return indirect(a, b, a - b, a ^ b);
}

int main(void) {
    static struct huge huge;
    struct large large;
    struct odd odd;
    fill(&huge, sizeof huge, 1);
    fill(&large, sizeof large, 2);
    fill(&odd, sizeof odd, 3);
    by_value(4, large, odd, huge, 0x500000006, 7);
    report("by value");
    mix(variable_length(3, 1, 10ull, 9000, 20ull, 13, 30ull));
    report("variable length");
    mix(tail_call(5, 9));
    report("tail call");
}
