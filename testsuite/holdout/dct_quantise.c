// Transforms 8x8 blocks of an image, quantises them, and writes each as runs of zeros and values.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { WIDTH = 128, HEIGHT = 64 };

static const int16_t cosines[8][8] = {
    {91, 91, 91, 91, 91, 91, 91, 91},       {126, 106, 71, 25, -25, -71, -106, -126},
    {118, 49, -49, -118, -118, -49, 49, 118}, {106, -25, -126, -71, 71, 126, 25, -106},
    {91, -91, -91, 91, 91, -91, -91, 91},   {71, -126, 25, 106, -106, -25, 126, -71},
    {49, -118, 118, -49, -49, 118, -118, 49}, {25, -71, 106, -126, 126, -106, 71, -25},
};
static uint16_t reciprocals[64];
static uint8_t zigzag[64];

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
    int at = 0;
    for (int diagonal = 0; diagonal < 15; diagonal++)
        for (int step = 0; step <= diagonal; step++) {
            int row = diagonal & 1 ? step : diagonal - step, column = diagonal - row;
            if (row < 8 && column < 8) zigzag[at++] = (uint8_t)(8 * row + column);
        }
    for (int i = 0; i < 64; i++) reciprocals[i] = (uint16_t)(65535 / (12 + 9 * (i / 8 + i % 8)));
}

static void transform(const int16_t *from, int16_t *to) {
    for (int row = 0; row < 8; row++)
        for (int k = 0; k < 8; k++) {
            int32_t sum = 128;
            for (int x = 0; x < 8; x++) sum += from[8 * row + x] * cosines[k][x];
            to[8 * k + row] = (int16_t)(sum >> 8);
        }
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    const uint8_t *image = in + n - WIDTH * HEIGHT;
    uint8_t *next = out;
    for (int top = 0; top < HEIGHT; top += 8)
        for (int left = 0; left < WIDTH; left += 8) {
            int16_t block[64], rows[64];
            for (int y = 0; y < 8; y++)
                for (int x = 0; x < 8; x++) block[8 * y + x] = (int16_t)(image[(top + y) * WIDTH + left + x] - 128);
            transform(block, rows);
            transform(rows, block);
            for (int i = 0; i < 64; i++) {
                int size = ((block[i] < 0 ? -block[i] : block[i]) * reciprocals[i] + 0x8000) >> 16;
                block[i] = (int16_t)(block[i] < 0 ? -size : size);
            }
            uint8_t zeros = 0;
            for (int i = 0; i < 64; i++) {
                int16_t value = block[zigzag[i]];
                if (value == 0) {
                    zeros++;
                    continue;
                }
                *next++ = zeros;
                *next++ = (uint8_t)value;
                zeros = 0;
            }
            *next++ = 0xff;
        }
    return (size_t)(next - out);
}
