// Filters image rows as PNG does, keeps the filter with the least absolute sum, and undoes it.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { WIDTH = 256, PIXEL = 3 };

static int distance(int a, int b) { return a > b ? a - b : b - a; }

static uint8_t paeth(uint8_t left, uint8_t up, uint8_t corner) {
    int guess = left + up - corner;
    int to_left = distance(guess, left), to_up = distance(guess, up), to_corner = distance(guess, corner);
    if (to_left <= to_up && to_left <= to_corner) return left;
    return to_up <= to_corner ? up : corner;
}

static unsigned weight(const uint8_t *row) {
    unsigned sum = 0;
    for (int i = PIXEL; i < WIDTH; i++) sum += (unsigned)distance((int8_t)row[i], 0);
    return sum;
}

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    uint8_t by_up[WIDTH], by_paeth[WIDTH];
    size_t at = WIDTH;
    memcpy(out, in, WIDTH);
    for (; at + WIDTH <= n; at += WIDTH) {
        const uint8_t *row = in + at, *above = row - WIDTH;
        uint8_t *restored = out + at;
        for (int i = PIXEL; i < WIDTH; i++) by_up[i] = (uint8_t)(row[i] - above[i]);
        for (int i = PIXEL; i < WIDTH; i++) by_paeth[i] = (uint8_t)(row[i] - paeth(row[i - PIXEL], above[i], above[i - PIXEL]));
        memcpy(restored, row, PIXEL);
        if (weight(by_up) < weight(by_paeth)) {
            for (int i = PIXEL; i < WIDTH; i++) restored[i] = (uint8_t)(by_up[i] + restored[i - WIDTH]);
        } else {
            for (int i = PIXEL; i < WIDTH; i++)
                restored[i] = (uint8_t)(by_paeth[i] + paeth(restored[i - PIXEL], restored[i - WIDTH], restored[i - WIDTH - PIXEL]));
        }
    }
    return at;
}
