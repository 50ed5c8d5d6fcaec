// Jumps of every kind, and the SSA form that they need.
// TARGETS: aarch64 thumb m3
#include "inputs/check.h"

NOINLINE static int duff(int count) {
    int rounds = (count + 3) / 4, sum = 0;
    switch (count % 4) {
    case 0: do { sum += 1;
    case 3:      sum += 10;
    case 2:      sum += 100;
    case 1:      sum += 1000; } while (--rounds > 0);
    }
    return sum;
}

NOINLINE static int into_dead_code(int enter) {
    int value = 1;
    if (enter) goto inside;
    if (0) {
        int bypassed = 5;
        while (value < 100) {
        inside:
            bypassed = 3;
            value *= bypassed;
        }
    }
    return value;
}

NOINLINE static int ranges(long long x) {
    switch (x) {
        int declared_early;
    case -5 ... -1: return 1;
    case 0: default: case 7: declared_early = 2; return declared_early;
    case 10 ... 1LL << 40: return 3;
    case 'a' - 'b' - 9: { case 8:; } return 4;
    }
}

NOINLINE static int interpret(const unsigned char *code) {
    static void *const operations[] = {&&halt, &&increment, &&twice};
    int value = 0;
    goto *operations[*code++];
increment: value++; goto *operations[*code++];
twice: value *= 2; if (value > 100) goto halt; goto *operations[*code++];
halt: return value;
}

NOINLINE static int label_difference(int which) {
    static const int offsets[] = {&&first - &&first, &&second - &&first};
    goto *(&&first + offsets[which]);
first: return 1;
second: return 2;
}

#define FIND(array, wanted) ({ __label__ found; int at = 0; for (; at < 4; at++) if (array[at] == wanted) goto found; at = -1; found: at; })

void never_defined(void);
static void never_needed(void) { never_defined(); }

int main(void) {
    EXPECT(duff(6) == 2211 && into_dead_code(0) == 1 && into_dead_code(1) == 243);
    EXPECT(ranges(-3) == 1 && ranges(7) == 2 && ranges(9) == 2 && ranges(1LL << 33) == 3 && ranges(-10) == 4 && ranges(1LL << 41) == 2);
    EXPECT(interpret((unsigned char[]){1, 2, 2, 1, 2, 0}) == 10 && label_difference(0) == 1 && label_difference(1) == 2);
    int array[] = {5, 6, 7, 8}, sum = 0;
    EXPECT(FIND(array, 7) + FIND(array, 9) == 1);
    for (int i = 0; i < 10; i++) sum += i + ({ if (i == 2) continue; if (i == 5) break; 100; });
    EXPECT(sum == 408);
    do { if (sum) continue; sum = -1; } while (0);
    switch (3) { case 1: never_needed(); case 3: sum++; }
    if (sizeof(int) == 3 || 0 && sum) never_needed();
    EXPECT(sum == 409);
}
