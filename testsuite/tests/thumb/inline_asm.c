// Operands of each kind, pairs of registers, and clobbers.
// TARGETS: thumb m4f
#include "inputs/digest.h"

static NOINLINE u64 add_pairs(u64 a, u64 b) {
    __asm__("adds %Q0, %Q0, %Q1\n\tadc %R0, %R0, %R1" : "+&r"(a) : "r"(b) : "cc");
    return a;
}

static NOINLINE u32 from_memory(const u32 *cell, u32 bias) {
    u32 result;
    __asm__("ldr %0, %1\n\tadds %0, %0, %2\n\tror %0, %0, %3" : "=&l"(result) : "m"(cell[3]), "l"(bias), "I"(8));
    return result;
}

static NOINLINE float halve(float x) {
    __asm__("vmul.f32 %0, %1, %2" : "=t"(x) : "t"(x), "t"(0.5f));
    return x;
}

static NOINLINE u32 survives(u32 a, u32 b) {
    register u32 fixed __asm__("r2") = a + b;
    __asm__ volatile("lsl %0, %0, #1\n\tmov r0, #0\n\tmov r4, #0\n\tmov lr, #0" : "+r"(fixed) : : "r0", "r4", "lr");
    return fixed + a * b;
}

static NOINLINE double hidden(double x, float y) {
    __asm__("" : "+r"(x), "+r"(y));
    return x + y;
}

int main(void) {
    static const u32 cells[] = {1, 2, 3, 0x1234};
    mix(add_pairs(edges[21], edges[25]));
    mix(from_memory(cells, edges[3]));
    mix(halve(edges[8]));
    mix(survives(edges[4], edges[5]));
    mix(hidden(edges[8], 0.5) * 2);
    report("asm");
}
