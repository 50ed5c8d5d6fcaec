// Stack probes move the stack pointer, and each trip gives its arrays back.
// EXECUTE: -fstack-clash-protection

static char *first;
static int faults;

__attribute__((noinline)) void use(char *a, char *b, int size) {
    if (!first) first = a;
    faults += a != first || (a < b + size && b < a + size);
}

__attribute__((noinline)) void repeat(int size, int trips) {
    for (int i = 0; i < trips; i++) {
        char a[size], b[size];
        use(a, b, size);
    }
}

int main(void) {
    volatile int size = 5000, trips = 3;
    repeat(size, trips);
    return faults;
}
