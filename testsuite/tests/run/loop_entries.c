// The search for a variable's value leaps over loops that do not write it, which must allow for every way in.
// Each function is checked against a copy whose variables are volatile, and so in memory.
#include <stdio.h>

#define BOTH(name, ...) \
    static __attribute__((noinline)) int name(int n) { typedef int var; __VA_ARGS__ } \
    static __attribute__((noinline)) int name##_in_memory(int n) { typedef volatile int var; __VA_ARGS__ } \
    static __attribute__((constructor)) void check_##name(void) { \
        for (int n = 0; n < 9; n++) \
            if (name(n) != name##_in_memory(n)) printf(#name " differs at %d\n", n); \
    }

BOTH(from_before, var x = 1, i = 0;
    if (n & 1) { x = 2; goto inside; }
    x = 3;
    for (; i < n; i++) { inside:; }
    return x * 100 + i;)

BOTH(from_after, var x = 1, i = 0, turns = 0;
    for (; i < n; i++) { inside:; }
    if (x == 1 && turns++ < 3) { x = 5; goto inside; }
    return x * 100 + i;)

BOTH(by_case, var x = 1, i = 0;
    switch (n & 1) { case 0: x = 7; while (i < n) { case 1: i++; } }
    return x * 100 + i;)

BOTH(by_address, var x = 1, i = 0; void *to = n & 2 ? &&inside : &&top;
    goto *to;
    top: x = 4;
    while (i < n) { inside: i++; }
    return x * 100 + i;)

BOTH(within, var x = n, y = 0;
    for (var i = 0; i < n; i++) { if (i & 1) goto skip; again: if (++y % 3) goto again; skip:; }
    return x * 100 + y;)

BOTH(in_condition_and_step, var x = 0, y = 0, z = 0;
    for (var i = 0; (x += 1) < n; y += x) for (var j = 0; j < 2; j++) z += x + y + i;
    do z += y; while (y-- > 0);
    return x + y * 10 + z * 100;)

BOTH(by_asm_and_statement, var x = 0, y = 1, z = 0;
    for (var i = 0; i < n; i++) { z += x + y; __asm__("" : "=r"(x) : "0"(i)); y = ({ var t = y; while (t < 9) t += y; t; }); }
    return x + y * 10 + z * 100;)

int main(void) {}
