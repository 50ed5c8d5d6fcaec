// Adler-32, Fletcher-16 and the Internet checksum of each block.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t adler32(const uint8_t *p, size_t n) {
    uint32_t low = 1, high = 0;
    for (size_t i = 0; i < n; i++) {
        low += p[i];
        high += low;
    }
    return high % 65521 << 16 | low % 65521;
}

static uint16_t fletcher16(const uint8_t *p, int n) {
    uint16_t low = 0, high = 0;
    for (int i = 0; i < n; i++) {
        low = (uint16_t)((low + p[i]) % 255);
        high = (uint16_t)((high + low) % 255);
    }
    return (uint16_t)(high << 8 | low);
}

static uint16_t internet(const uint8_t *p, size_t n) {
    uint32_t sum = 0;
    for (; n > 1; n -= 2, p += 2) sum += (uint16_t)(p[0] << 8 | p[1]);
    while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    size_t written = 0;
    for (size_t at = 0, size = 500; at + size <= n; at += size, size += in[at] & 7) {
        uint32_t sums[] = {adler32(in + at, size), fletcher16(in + at, (int)size), internet(in + at, size)};
        memcpy(out + written, sums, sizeof sums);
        written += sizeof sums;
    }
    return written;
}
