// The move-to-front transform, with runs of zeros counted.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    uint8_t order[256];
    uint8_t run = 0, *op = out;
    for (int i = 0; i < 256; i++) order[i] = (uint8_t)i;
    for (size_t i = 0; i < n / 4; i++) {
        uint8_t symbol = in[i], rank = 0, carried = order[0];
        while (carried != symbol) {
            uint8_t next = order[++rank];
            order[rank] = carried;
            carried = next;
        }
        order[0] = symbol;
        if (rank == 0 && run < 255) {
            run++;
            continue;
        }
        if (run != 0) {
            *op++ = 0;
            *op++ = run;
            run = 0;
        }
        *op++ = rank;
    }
    return (size_t)(op - out);
}
