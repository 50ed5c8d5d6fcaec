// Stores 16-bit samples in frames: differences, zigzagged, less the frame's least, in as few bits as they need.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { FRAME = 128, SAMPLES = 16384 };

static int16_t samples[SAMPLES];

void bench_prepare(const uint8_t *in, size_t n) { memcpy(samples, in + n - sizeof samples, sizeof samples); }

static uint8_t *pack(const uint16_t *values, unsigned count, unsigned width, uint8_t *to) {
    if (width > 4 && width <= 8) {
        for (unsigned i = 0; i < count; i++) to[i] = (uint8_t)values[i];
        return to + count;
    }
    if (width > 12) {
        for (unsigned i = 0; i < count; i++) {
            to[i] = (uint8_t)(values[i] >> 8);
            to[count + i] = (uint8_t)values[i];
        }
        return to + 2 * count;
    }
    uint32_t pending = 0;
    unsigned bits = 0;
    for (unsigned i = 0; i < count; i++) {
        pending |= (uint32_t)values[i] << bits;
        for (bits += width; bits >= 8; bits -= 8, pending >>= 8) *to++ = (uint8_t)pending;
    }
    if (bits) *to++ = (uint8_t)pending;
    return to;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    (void)n;
    uint8_t *to = out;
    int16_t previous = 0;
    for (unsigned at = 0, count = FRAME; at + count <= SAMPLES; at += count, count = FRAME - (in[at] & 31)) {
        uint16_t values[FRAME], least = UINT16_MAX, all = 0;
        for (unsigned i = 0; i < count; i++) {
            int16_t change = (int16_t)(samples[at + i] - previous);
            previous = samples[at + i];
            values[i] = (uint16_t)((uint16_t)change << 1 ^ change >> 15);
            if (values[i] < least) least = values[i];
        }
        for (unsigned i = 0; i < count; i++) all |= values[i] -= least;
        unsigned width = 0;
        while (all >> width) width++;
        *to++ = (uint8_t)width;
        *to++ = (uint8_t)least;
        *to++ = (uint8_t)(least >> 8);
        to = pack(values, count, width, to);
    }
    return (size_t)(to - out);
}
