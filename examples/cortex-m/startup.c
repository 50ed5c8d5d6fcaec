/* All that runs before main: the vector table, memory, the floating-point unit, a timer, and semihosting. */
#include <stdint.h>
#include <string.h>

#include "board.h"

#define CPACR (*(volatile uint32_t *)0xe000ed88)
#define SYST_CSR (*(volatile uint32_t *)0xe000e010)
#define SYST_RVR (*(volatile uint32_t *)0xe000e014)

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, EXIT_NORMALLY = 0x20026, EXIT_WITH_ERROR = 0x20023 };

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
int main(void);

volatile unsigned ticks;

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

static void fault(void) { semihost(SYS_EXIT, EXIT_WITH_ERROR); }

static void tick(void) { ticks++; }

void reset(void) {
    memcpy(data_start, data_image, data_end - data_start);
    memset(bss_start, 0, bss_end - bss_start);
    CPACR |= 0xf << 20;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    SYST_RVR = 25000;
    SYST_CSR = 7;
    semihost(SYS_EXIT, main() == 0 ? EXIT_NORMALLY : EXIT_WITH_ERROR);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault, [14] = tick}};
