// Long runs of numbers take a path of their own through the front end.
#include "inputs/check.h"

#define TEN 0, 1, -2, 3, 0x4, 05, 6u, -7, 8, 9,
#define FIFTY TEN TEN TEN TEN TEN
static const int digits[] = {0, 1, -2, 3, 4, 5, 6, -7, 8, 9};

#define MATCHES(array, type, count)                                                  \
    for (int i = 0; i < count; i++)                                                  \
        EXPECT(((type *)&array)[i] == (type)digits[i % 10]);

#define CASES(STORAGE) {                                                             \
    STORAGE unsigned char bytes[] = {FIFTY};                                         \
    STORAGE long long longs[] = {FIFTY 1.5, -0x80000000, -1u, 'a', 300};             \
    STORAGE short rows[][7] = {FIFTY};                                               \
    STORAGE struct { int a, b[3], c; } records[10] = {FIFTY};                        \
    STORAGE double reals[] = {FIFTY};                                                \
    STORAGE _Bool flags[] = {FIFTY};                                                 \
    STORAGE int again[60] = {FIFTY [30] = 77, 78}, nested[2][55] = {{FIFTY}, {FIFTY}}; \
    STORAGE int chosen[] = {1 ? 2 : 3, FIFTY};                                       \
    MATCHES(bytes, unsigned char, 50) MATCHES(longs, long long, 50) MATCHES(rows, short, 50) \
    MATCHES(records, int, 50) MATCHES(reals, double, 50) MATCHES(flags, _Bool, 50)   \
    MATCHES(again, int, 30) MATCHES(nested[1], int, 50)                              \
    EXPECT(sizeof bytes == 50 && sizeof rows == 112 && !rows[7][1] && sizeof chosen == 204); \
    EXPECT(longs[50] == 1 && longs[51] == 0x80000000 && longs[52] == -1u && longs[54] == 300); \
    EXPECT(again[31] == 78 && again[32] == -2 && !again[50] && !nested[0][50]);      \
}

int main(void) {
    CASES(static)
    CASES()
    EXPECT((FIFTY 5) == 5);
    { FIFTY 5; }
}
