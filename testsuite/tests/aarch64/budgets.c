// So many values live across so many blocks that liveness runs out of budget, and some stay in memory between blocks.
// The result is checked against the same work on an array.
// TARGETS: aarch64 thumb
// EXECUTE:

#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
    TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define ALL(f) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) HUNDRED(f, 5) HUNDRED(f, 6)

static volatile unsigned inputs[700], last;

#define DECLARE(n) unsigned v##n = inputs[n];
#define TEST(n) if (total < v##n) last = total = total * 5 + v##n;

static __attribute__((noinline)) unsigned in_variables(int trips) {
    ALL(DECLARE)
    unsigned total = 0;
    do {
        ALL(TEST)
    } while (--trips);
    return total;
}

int main(void) {
    for (unsigned n = 0; n < 700; n++) inputs[n] = n * 2654435761u;
    unsigned total = 0;
    for (int trip = 0; trip < 3; trip++) {
        for (int n = 100; n < 700; n++) total = total < inputs[n] ? total * 5 + inputs[n] : total;
    }
    volatile int trips = 3;
    return in_variables(trips) != total;
}
