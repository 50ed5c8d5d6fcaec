// File-scope assembly may name static data, so that stays, and with it whatever it points to.
#include "inputs/check.h"

static int seven(void) { return 7; }
static int (*handlers[])(void) = {seven};
static int never(void) { return 0; }

__asm__(".globl same_handlers\n.set same_handlers, handlers");
extern int (*same_handlers[])(void);

int main(int count, char **words) {
    if (never()) return handlers[count]();
    EXPECT(same_handlers[0]() == 7);
}
