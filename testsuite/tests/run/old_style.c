/* EXECUTE: -std=gnu89 */
/* Old-style definitions, implicit int and implicit declarations. */
#include "inputs/check.h"

static counter = 3;
total;
narrow(c, f, p) char c; float f; register *p; { return c + (int)(f * 2) + *p; }
double keeps_prototype(float, short);
double keeps_prototype(f, s) float f; short s; { return f + s; }
nothing() { return; }
inline emitted() { return 8; }
int (*pointer)() = emitted;

main() {
    auto restrict = 4;
    nothing();
    EXPECT(narrow(257, 1.5, &restrict) == 8 && keeps_prototype(0.5, 2) == 2.5 && later(counter, total) == 6 && pointer() == 8);
    EXPECT(abs(-2) == 2);
    return 0;
}

later(a, b) { return 2 * a + b; }
