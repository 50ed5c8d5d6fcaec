// Tables of each form, with targets before them and far after them, and computed gotos.
// TARGETS: thumb m3
#include "inputs/digest.h"

#define STEP(n) x = x * 0x10001235u + edges[(n) % 40];
#define STEPS(n) STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3) STEP(n + 4) STEP(n + 5) STEP(n + 6) STEP(n + 7)
#define CASES(body) \
    case 0: body(0) break; case 1: body(1) case 2: body(2) break; case 4: body(3) break; \
    case 5: body(4) break; case 6: body(5) case 7: body(6) break; case 8: body(7) break;

static NOINLINE u32 bytes(u32 on, u32 x) {
    switch (on) { CASES(STEP) }
    return x;
}

static NOINLINE u32 halves(u32 on, u32 x) {
    switch (on) { CASES(STEPS) }
    return x;
}

static NOINLINE u32 backwards(u32 on, u32 x) {
again:
    x += edges[3];
    switch (on++) {
    case 0: case 3: case 5: goto again;
    case 1: STEP(1) goto again;
    case 2: STEP(2) break;
    case 4: STEP(4) break;
    case 6: STEP(6) break;
    }
    return x;
}

static NOINLINE u32 interpreted(u32 on, u32 x) {
    for (;; on++) {
        switch (on) {
            CASES(STEP)
        case 3: case 9: x ^= 5; break;
        case 10: x = -x; break;
        case 11: x >>= 1; break;
        default: return x;
        }
    }
}

static NOINLINE u32 threaded(u32 on, u32 x) {
    static void *const program[] = {&&add, &&scale, &&add, &&stop};
    void *const *next = program + on % 4;
    goto *(on < 8 ? *next++ : &&stop);
add:
    x += 77;
    goto **next++;
scale:
    STEP(9)
    goto **next++;
stop:
    return x;
}

int main(void) {
    u32 (*const functions[])(u32, u32) = {bytes, halves, backwards, interpreted, threaded};
    for (unsigned i = 0; i < COUNT(functions); i++) {
        for (u32 on = -1; on != 14; on++) mix(functions[i](on, edges[17]));
        report("jumps");
    }
}
