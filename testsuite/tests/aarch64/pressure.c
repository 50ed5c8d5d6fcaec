// More live values than registers, in the shapes that make the allocator spill, permute and repair.
// Each function is checked against the same work on volatile arrays.
// TARGETS: aarch64 thumb
// EXECUTE:
// EXECUTE: -fstack-protector-all -fstack-clash-protection -fno-omit-frame-pointer
#include <setjmp.h>

#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define ALL(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4)
#define NOINLINE __attribute__((noinline))

static volatile unsigned seed = 12345;
static NOINLINE unsigned opaque(unsigned x) { return x ^ seed; }

#define DECLARE(n) type v##n = (type)opaque(n);
#define ROTATE(n) { type next = v##n; v##n = carried; carried = next; }
#define MIX(n) v##n = v##n + carried; carried = v##n - (type)n;
#define SUM(n) total = total * 31 + (unsigned)(long long)v##n;

// All the phis of the loop form one cycle, through registers and slots alike.
#define ROTATION(name, element) \
    static NOINLINE unsigned name(int trips) { \
        typedef element type; \
        ALL(DECLARE) \
        unsigned total = 0; \
        for (int i = 0; i < trips; i++) { \
            element carried = v49; \
            ALL(ROTATE) \
            if (i % 7 == 3) total += opaque(i); \
        } \
        ALL(SUM) \
        return total; \
    }
ROTATION(rotate_words, unsigned)
ROTATION(rotate_doubles, double)
ROTATION(rotate_floats, float)
ROTATION(rotate_in_memory, volatile unsigned)

// The loop has two entries, and the frame moves.
#define TANGLE(name, element) \
    static NOINLINE unsigned name(int trips) { \
        typedef element type; \
        ALL(DECLARE) \
        _Alignas(256) volatile char aligned[3] = {1}; \
        volatile char moving[trips + 1]; \
        unsigned carried = 1, total = (unsigned long)aligned % 256; \
        moving[trips] = 2; \
        if (trips & 1) goto second; \
    first: \
        TEN(MIX, 1) TEN(MIX, 3) \
    second: \
        TEN(MIX, 2) TEN(MIX, 4) \
        carried += opaque(carried) + aligned[0]; \
        if (trips-- > 0) goto first; \
        ALL(SUM) \
        return total + (moving != aligned); \
    }
TANGLE(tangle, unsigned)
TANGLE(tangle_in_memory, volatile unsigned)

static jmp_buf landing;
static NOINLINE void leave(unsigned x) { if (x | 1) longjmp(landing, 1); }

// What is live at the second return must not have lost its slot to what came after the first.
static NOINLINE unsigned across_longjmp(int jumps) {
    typedef unsigned type;
    ALL(DECLARE)
    unsigned total = 0;
    if (jumps && !setjmp(landing)) {
#define OTHER(n) unsigned w##n = opaque(n + 100);
#define SUM_OTHER(n) sum = sum * 3 + w##n;
        unsigned sum = 0;
        ALL(OTHER) ALL(SUM_OTHER)
        leave(sum);
        return 0;
    }
    ALL(SUM)
    return total;
}

int main(void) {
    for (int trips = 0; trips < 45; trips += 11) {
        unsigned expected = rotate_in_memory(trips);
        if (rotate_words(trips) != expected || rotate_doubles(trips) != expected || rotate_floats(trips) != expected) return 1;
        if (tangle(trips) != tangle_in_memory(trips)) return 2;
    }
    return across_longjmp(1) != across_longjmp(0) ? 3 : 0;
}
