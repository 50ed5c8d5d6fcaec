// Operands of every kind, with real instructions.
// TARGETS: aarch64

static long fixed_registers(long a, long b) {
    register long x8 __asm__("x8") = a, x19 __asm__("x19") = b;
    __asm__("sub x8, x8, x19\n\tmov x20, #0" : "+r"(x8) : "r"(x19) : "x20");
    return x8;
}

static int early(int a, int b) {
    int out;
    __asm__("mov %w0, %w1\n\tmadd %w0, %w0, %w2, %w1" : "=&r"(out) : "r"(a), "r"(b));
    return out;
}

static double across_banks(double x) {
    __asm__("eor %0, %0, %1" : "+r"(x) : "i"(1ul << 63));
    __asm__("fadd %d0, %d0, %d0" : "+w"(x));
    return x;
}

static int in_memory(int *p) {
    int old;
    __asm__ volatile("ldr %w0, %1\n\tcbz %w0, .Lzero%=\n\tstr wzr, %1\n.Lzero%=:" : "=&r"(old), "+m"(*p));
    return old;
}

// The compiler makes constants like this one in x16.
__attribute__((noinline)) long in_scratch(long a) {
    register long x16 __asm__("x16") = a;
    __asm__("fcvtzs x0, %d1\n\tadd x16, x16, x0" : "+r"(x16) : "w"(7.2345) : "x0");
    return x16;
}

int main(void) {
    int cell = 5;
    if (fixed_registers(50, 8) != 42 || early(3, 4) != 15 || across_banks(1.5) != -3.0) return 1;
    if (in_scratch(35) != 42) return 2;
    return in_memory(&cell) != 5 || in_memory(&cell) != 0;
}
