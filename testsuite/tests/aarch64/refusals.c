// What only the back end can find wrong.
// DIAGNOSE: -O2

void no_such_register(void) { __asm__ volatile("" ::: "x31"); } // error: `x31` is not a register
void no_such_modifier(int x) { __asm__ volatile("mov %Q0, #0" :: "r"(x)); } // error: `%Q` is not supported

void frame_base(int n) {
    volatile char array[n];
    array[0] = 0;
    __asm__ volatile("" ::: "x19"); // error: the function's frame needs
}

void use(char *, char *);
void vast(void) { char a[1 << 30], b[1 << 30]; use(a, b); } // error: stack frame is 2 GiB or larger
