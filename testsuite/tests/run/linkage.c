// The three meanings of inline, and the attributes that act on symbols.
// WITH-GCC: inputs/linkage_by_gcc.c
#include "inputs/check.h"
#include <setjmp.h>

inline int only_inline(void) { return 1; }
extern inline __attribute__((gnu_inline)) int gnu_inline_only(void) { return 2; }
inline int external_inline(void) { return 100; }
int external_inline(void);

static int hidden(void) { return 20; }
int another_name(void) __attribute__((alias("hidden")));
__attribute__((weak)) int overridden(void) { return 0; }
extern int absent(void) __attribute__((weak));
static int weak_reference(void) __attribute__((weakref("also_absent")));
extern int absent_data;
#pragma weak absent_data
#pragma weak overridden_constant
const int overridden_constant = 1;
unsigned long measure(const char *) __asm__("strlen");
int tentative[], tentative[];
int from_outside(void);

static int order;
__attribute__((constructor(200))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }
__attribute__((used, section("entries"))) static int entry = 77;
extern int __start_entries[];

static int count_one(void) { static int count; return ++count; }
static int count_two(void) { static int count = 10; { static int count = 20; count++; } return ++count; }

static jmp_buf escape;
NOINLINE static void throw(int code) { longjmp(escape, code); }

int main(void) {
    int (*volatile pointer)(void) = only_inline;
    EXPECT(only_inline() + pointer() + gnu_inline_only() == 4 && from_outside() == 120 && overridden() == 30);
    EXPECT(!absent && !weak_reference && !&absent_data && measure("four") == 4 && order == 12 && __start_entries[0] == 77);
    EXPECT(count_one() + count_one() == 3 && count_two() == 11);
    EXPECT(overridden_constant == 2);
    volatile int tries = 0;
    int unchanged = HIDE(42);
    if (setjmp(escape) < 3) throw(++tries);
    EXPECT(tries == 3 && unchanged == 42);
}
