/* Runs many test programs in one process tree, so that they share one link and one start of qemu.
 * `runs.h` lists them as RUN(entry, table, milliseconds). */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN(entry, table, milliseconds) int entry(void *); extern char table[];
#include "runs.h"
#undef RUN

/* For the programs that are given no other program's table. */
char no_table[1];

/* What the calling-convention tests use. */
unsigned wrong_values;
void *guarded_callee;
uint64_t opaque(uint64_t value) { return value; }
void expect(uint64_t found, uint64_t expected) { wrong_values += found != expected; }
void expect_float(double found, double expected) { wrong_values += found != expected; }

static void run(int (*entry)(void *), void *table, long milliseconds) {
    int status;
    if (fork() == 0) {
        struct itimerval limit = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
        setitimer(ITIMER_VIRTUAL, &limit, NULL);
        _exit(entry(table));
    }
    wait(&status);
    printf("%s %d\n\f", WIFEXITED(status) ? "exit" : "signal", WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
#define RUN(entry, table, milliseconds) run(entry, table, milliseconds);
#include "runs.h"
}
