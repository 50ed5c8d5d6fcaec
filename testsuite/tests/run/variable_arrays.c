// Variable-length arrays, alloca, and cleanups at the ends of scopes.
#include "inputs/check.h"
#include <alloca.h>

static int trace(int rows, int columns, int grid[rows][columns]);
static int trace(int rows, int columns, int grid[static rows][columns]) {
    int sum = 0;
    columns = 0;
    for (int i = 0; i < rows; i++) sum += grid[i][i];
    return sum + sizeof *grid;
}

NOINLINE static void touch(volatile char *bytes, int count) { bytes[0] = bytes[count - 1] = 1; }

static char log_text[16];
static void note(char *letter) { strncat(log_text, letter, 1); }
#define NOTED __attribute__((cleanup(note))) char

NOINLINE static int leave(int how) {
    NOTED a = 'a';
    for (int i = 0; i < 2; i++) {
        NOTED b = 'b', c = 'c';
        if (how == 0) continue;
        if (how == 1) break;
        if (how == 2) goto out;
        return strlen(log_text);
    }
    a = 'A';
out:
    return -1;
}

int main(void) {
    int n = HIDE(3), grid[n][n + 1];
    typedef char row[n++];
    row first;
    n = 50;
    EXPECT(sizeof grid == 48 && sizeof(row) == 3 && sizeof first == 3 && &grid[2] - grid == 2);
    for (int i = 0; i < 3; i++) grid[i][i] = i + 1;
    EXPECT(trace(3, 4, grid) == 22 && (char *)((char (*)[n])first + 1) - first == 50 && sizeof(int[n++]) == 200 && n == 51);

    // Each of these would overflow the stack if its arrays were not given back.
    for (int i = 0; i < 100000; i++) { char big[n * 100]; touch(big, sizeof big); if (i & 1) continue; }
    int count = 0;
again:;
    { char big[n * 100]; touch(big, sizeof big); if (++count < 100000) goto again; }

    _Alignas(64) char aligned[n];
    char *kept[2];
    for (int i = 0; i < 2; i++) *(kept[i] = alloca(n)) = i;
    EXPECT((unsigned long)aligned % 64 == 0 && *kept[0] == 0 && *kept[1] == 1);

    const char *logs[] = {"cbcbA", "cbA", "cba", "cba"};
    for (int how = 0; how < 4; how++) {
        log_text[0] = 0;
        EXPECT(leave(how) == (how == 3 ? 0 : -1) && !strcmp(log_text, logs[how]));
    }

    for (int i = 0; i < 2; i++) {
        int cleared[n][2] = {};
        EXPECT(HIDE(cleared[0][0]++) == 0 && HIDE(cleared[n - 1][1]++) == 0 && *HIDE(&cleared[0][0]) == 1);
    }
}
