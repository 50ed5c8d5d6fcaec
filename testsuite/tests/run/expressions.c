// The types and values of expressions and literals.
// TARGETS: aarch64 thumb m4f
#include "inputs/check.h"
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct pair { int a; char text[4]; };
static struct pair make(int a) { return (struct pair){a, "abc"}; }
static int effects;
static int effect(int value) { effects++; return value; }
#define IS_CONSTANT(x) (sizeof(int) == sizeof(*(1 ? (void *)((long)(x) * 0l) : (int *)8)))

int main(void) {
    EXPECT(HAS_TYPE(2147483648, __INT64_TYPE__) && HAS_TYPE(0x80000000, unsigned) && HAS_TYPE(1u + 1ll, long long));
    EXPECT(0b101 == 5 && 017 == 15 && 0x1p-2 == .25 && 1e2f == 100 && 1.L / 4 == .25 && 5. == 5);
    EXPECT('\377' == 255 && '\x41' == 'A' && '\e' == 27 && 'ab' == 0x6162 && L'é' == 0xe9 && U'\U0001F600' == 0x1f600);
    EXPECT(sizeof u"\U0001F600" == 6 && u"\U0001F600"[1] == 0xde00 && sizeof u8"é" == 3 && sizeof("a" L"b") == 3 * sizeof(wchar_t));
    int caf\u00e9 = 3, $dollar = 4;
    EXPECT(café + $dollar == 7 && !strcmp(__func__, "main"));

    struct { unsigned small : 7, full : 32; bool flag : 1; } bits = {1, 1, 0};
    EXPECT(bits.small - 2 < 0 && bits.full - 2 > 0 && (bits.small = 130) == 2 && (bits.flag = 4) == 1);
    bool flag = HIDE(0.5);
    EXPECT(flag == 1 && ++flag == 1 && --flag == 0 && --flag == 1 && (bool)HIDE(256) && (bool)&flag);
    unsigned char byte = 250;
    EXPECT((byte += 10) == 4 && (byte *= 1.5) == 6 && byte-- == 6 && HAS_TYPE(+byte, int) && (byte <<= 6LL) == 64);
    EXPECT(HIDE(-1) < 1u == 0 && HIDE(-7) / 2 == -3 && HIDE(-7) % 2 == -1 && HIDE(-8) >> 1 == -4);
    EXPECT((unsigned long long)HIDE(1e19) == 10000000000000000000u && (float)HIDE(16777217) == 16777216 && (float)16777217 == 16777216);

    EXPECT((effect(0) ?: 5) == 5 && (effect(3) ?: 5) == 3 && effects == 2);
    EXPECT((HIDE(1) ? make(1) : make(2)).a == 1 && make(3).text[2] == 'c' && (effect(0), make(4)).a == 4);
    EXPECT(HAS_TYPE(1 ? (const int *)0 : (volatile int *)0, const volatile int *) && HAS_TYPE(1 ? NULL : (char *)0, char *));
    EXPECT(IS_CONSTANT(3 + 4) && !IS_CONSTANT(effects) && 2 ["abc"] == 'c' && sizeof(effect(1)) && effects == 3);
    int grid[3][5], (*row)[5] = grid + 2, index = 0;
    grid[index++][1] = 4, grid[0][index++] += 3;
    EXPECT(row - grid == 2 && grid - row == -2 && index == 2 && grid[0][1] == 7 && (char *)((void *)grid + 3) - (char *)grid == 3);
    __auto_type inferred = grid[0];
    __typeof__(*inferred) same = (***effect)(9);
    EXPECT(HAS_TYPE(inferred, int *) && same == 9 && __builtin_types_compatible_p(int[], const int[3]));
    union number { int i; double d; } number = (union number)2.5;
    EXPECT(number.d == 2.5 && __builtin_choose_expr(sizeof(int) == 4, 1, "no") == 1);
    bits.small = HIDE(0);
    EXPECT((bits.small ?: -1) < 0 && HAS_TYPE(bits.small ?: 0, int));
}
