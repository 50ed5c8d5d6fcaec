// glibc's checking wrappers work, and stop an overflow.
// EXECUTE: -D_FORTIFY_SOURCE=2 -D_GNU_SOURCE
// LEVELS: -O2 -Os
#include "inputs/check.h"
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void stopped(int signal) { fflush(stdout), _exit(0); }

int main(void) {
    char text[8], copy[8];
    EXPECT(snprintf(text, sizeof text, "%d-%s", 12, "ab") == 5 && !strcmp(strcpy(copy, text), "12-ab"));
    int zeros = open("/dev/zero", O_RDONLY);
    EXPECT(read(zeros, text, HIDE(4)) == 4 && !text[3] && memcpy(copy, text, HIDE(8)) == copy && copy[4] == 'b');
    signal(SIGABRT, stopped);
    close(2);
    memcpy(copy, "too long for the array", HIDE(9));
    return 1 + copy[0];
}
