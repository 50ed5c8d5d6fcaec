// Extended asm with each kind of operand.
#include "inputs/check.h"

#ifdef __aarch64__
#define W "w"
#define FIXED "x3"
#else
#define W ""
#define FIXED "r3"
#endif

int main(void) {
    int a = HIDE(5), b, c, cell = 9;
    __asm__("" : "+r"(a));
    __asm__ volatile("" : "=r"(b) : "0"(a + 1) : "memory", "cc");
    EXPECT(a == 5 && b == 6);
    __asm__("add %" W "[sum], %" W "[left], %[right]" : [sum] "=r"(c) : [left] "r"(b), [right] "I"(3 + 4));
    __asm__("ldr %" W "0, %2\n\tstr %" W "3, %1" : "=&r"(b), "=m"(a) : "m"(cell), "r"(c));
    EXPECT(a == 13 && b == 9);
    register long pinned __asm__(FIXED) = 40;
    __asm__("add " FIXED ", " FIXED ", #2" : "+r"(pinned));
    EXPECT(pinned == 42);
    register const long constant __asm__(FIXED) = 77;
    __asm__("mov %0, " FIXED : "=r"(pinned) : "r"(constant));
    EXPECT(pinned == 77);
}
