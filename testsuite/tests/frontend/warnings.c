// DIAGNOSE: -Wall -Wextra -isystem inputs
#include <careless.h>
int printf(const char *, ...);
__attribute__((warn_unused_result)) int important(void);
__attribute__((deprecated, shiny)) int old(void); // warning: the attribute 'shiny' is ignored
_Noreturn void stop(void);

static int unused_global; // warning: unused variable 'unused_global'
static void unused_function(void) {} // warning: unused function
int falls(int x) { if (x) return 1; } // warning: control reaches the end of 'falls'
int never_falls(int x) { while (1) if (x) return 1; else stop(); }
int *dangling(int ignored) { int local; return &local; } // warning: unused parameter // warning: address of the local

int faults(int *p, const char *text, unsigned u, int i) {
    int unused, marked __attribute__((unused)), array[2] = {1, 2, 3}; // warning: unused variable 'unused' // warning: more elements
    float *f = p; // warning: incompatible pointer types
    char *writable = text; // warning: discards qualifiers
    unsigned char byte = 300, mask = ~0x80u, all = -1; // warning: 300 does not fit
    i = i << 32 | i >> -1 | i / 0; // warning: not less than the width // warning: is negative // warning: division by zero
    i = sizeof(long) == 4 ? i << 40 : 2147483647 + 1; // warning: overflows 'int'
    if (i = u) i < u; // warning: used as a condition // warning: may turn unsigned // warning: has no effect
    important(); // warning: the result of 'important' is ignored
    printf("%d %s %ld\n", 1.0, text); // warning: '%d' takes 'int' // warning: takes 3 arguments
    CARELESS(byte);
label: // warning: unused label
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    old();
    array[0] = array[3]; // warning: outside the array
#pragma GCC diagnostic pop
    return old() + *f + *writable + byte + mask + all; // warning: 'old' is deprecated
}
