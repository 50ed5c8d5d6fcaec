/* Folds results into one number a line, so that a wrong one names its operation. */
#include <stdint.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NOINLINE __attribute__((noinline))

static uint32_t digest;

static NOINLINE void mix(uint64_t value) {
    digest = (digest ^ (uint32_t)value) * 0x9e3779b1u + (digest >> 13);
    digest = (digest ^ (uint32_t)(value >> 32)) * 0x85ebca6bu + (digest >> 15);
}

static NOINLINE void report(const char *name) {
    printf("%s %08lx\n", name, (unsigned long)digest);
    digest = 0;
}

static volatile const uint64_t edges[] = {
    0, 1, 2, 7, 31, 32, 33, 63, 100, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x10000, 999999999,
    0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff, 0x100000000, 0x100000001, 0x1ffffffff, 0x123456789abcdef0,
    0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000001, 0xfedcba9876543210, 0xffffffff00000000,
    0xffffffff7fffffff, 0xffffffff80000000, -32769, -32768, -129, -128, -7, -2, -1,
};

/* `OPERATIONS(DEFINE)` makes a function of `a` and `b` for each row of a list, and `OPERATIONS(RUN)` tries it. */
#define DEFINE(name, type, expression) \
    static NOINLINE uint64_t name(type a, type b) { return expression; }
#define RUN(name, type, expression) \
    for (unsigned i = 0; i < COUNT(edges); i++) \
        for (unsigned j = 0; j < COUNT(edges); j++) mix(name((type)edges[i], (type)edges[j])); \
    report(#name);

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
