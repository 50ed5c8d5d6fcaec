// Division and remainder by constants at every width, against the same by a divisor that the compiler cannot see.
// TARGETS: thumb m3 aarch64
#include "inputs/digest.h"

static int failures;

#define CHECK(type, divisor) \
    for (unsigned i = 0; i < COUNT(edges); i++) \
        for (int step = -1; step <= 1; step++) { \
            volatile type hidden = (type)(divisor); \
            type x = (type)(edges[i] / (u64)(divisor) * (u64)(divisor) * (i & 1) + edges[i] * (~i & 1) + step); \
            if ((type)(x / (type)(divisor)) != (type)(x / hidden) || (type)(x % (type)(divisor)) != (type)(x % hidden)) \
                failures += printf("%s / %s is wrong for edge %u%+d\n", #type, #divisor, i, step); \
        }

#define SMALL(type) \
    CHECK(type, 2) CHECK(type, 3) CHECK(type, 7) CHECK(type, 10) CHECK(type, 14) CHECK(type, 64) CHECK(type, 127) \
    CHECK(type, -2) CHECK(type, -7) CHECK(type, -128)
#define LARGE(type) \
    SMALL(type) CHECK(type, 641) CHECK(type, 65521) CHECK(type, 1000000007) CHECK(type, 0x7fffffff) \
    CHECK(type, 0x80000000) CHECK(type, 0x80000001) CHECK(type, 0x8000000100000003)

struct triple { char bytes[12]; };
static NOINLINE long distance(struct triple *a, struct triple *b) { return a - b; }

int main(void) {
    SMALL(u8) SMALL(s8) SMALL(u16) SMALL(s16) LARGE(u32) LARGE(s32) LARGE(u64) LARGE(s64)
    CHECK(u64, 0x100000000) CHECK(s64, 0x8000000000000000) CHECK(u64, 10000000000000000000u)
    static struct triple triples[9];
    return failures || distance(triples + 8, triples + 1) != 7 || distance(triples, triples + 5) != -5;
}
