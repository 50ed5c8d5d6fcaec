// Finds each block's best match in the frame before, refines it to half a pixel, and writes the residual.
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <stdlib.h>

enum { WIDTH = 96, HEIGHT = 64, BLOCK = 16, RANGE = 3 };

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

static unsigned difference(const uint8_t *a, int a_stride, const uint8_t *b, unsigned limit) {
    unsigned sum = 0;
    for (int y = 0; y < BLOCK && sum < limit; y++, a += a_stride, b += WIDTH)
        for (int x = 0; x < BLOCK; x++) sum += (unsigned)abs(a[x] - b[x]);
    return sum;
}

static void interpolate(uint8_t *to, const uint8_t *from, int right, int down) {
    for (int y = 0; y < BLOCK; y++, from += WIDTH)
        for (int x = 0; x < BLOCK; x++)
            *to++ = (uint8_t)((from[x] + from[x + right] + from[x + down] + from[x + right + down] + 2) >> 2);
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    const uint8_t *frame = in + n - WIDTH * HEIGHT, *before = frame - 2 * WIDTH - 2;
    uint8_t *next = out;
    for (int top = 0; top < HEIGHT - BLOCK; top += BLOCK / 2)
        for (int left = 0; left + BLOCK <= WIDTH; left += BLOCK) {
            const uint8_t *block = frame + top * WIDTH + left, *best = NULL;
            unsigned least = ~0u;
            for (int dy = -RANGE; dy <= RANGE; dy++)
                for (int dx = -RANGE; dx <= RANGE; dx++) {
                    const uint8_t *candidate = before + (top + dy) * WIDTH + left + dx;
                    unsigned cost = difference(candidate, WIDTH, block, least);
                    if (cost < least) least = cost, best = candidate;
                }
            uint8_t guesses[4][BLOCK * BLOCK];
            int half = 0;
            for (int i = 0; i < 4; i++) {
                interpolate(guesses[i], best, i & 1, i & 2 ? WIDTH : 0);
                unsigned cost = difference(guesses[i], BLOCK, block, least);
                if (cost < least) least = cost, half = i;
            }
            *next++ = (uint8_t)(4 * (best - before) + half);
            for (int y = 0; y < BLOCK; y++)
                for (int x = 0; x < BLOCK; x++) {
                    int error = block[y * WIDTH + x] - guesses[half][y * BLOCK + x];
                    *next++ = (uint8_t)(error < -128 ? -128 : error > 127 ? 127 : error);
                }
        }
    return (size_t)(next - out);
}
