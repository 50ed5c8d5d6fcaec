// Computes the two parity strips of RAID 6, and rebuilds a lost strip from the second.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { DISKS = 6, STRIP = 1000 };

static uint8_t powers[510], logarithms[256];

static uint8_t doubled(uint8_t x) { return (uint8_t)(x << 1 ^ (x & 0x80 ? 0x1d : 0)); }

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
    uint8_t x = 1;
    for (int i = 0; i < 255; i++, x = doubled(x)) {
        powers[i] = powers[i + 255] = x;
        logarithms[x] = (uint8_t)i;
    }
}

static void parity(const uint8_t *const *strips, size_t size, uint8_t *p, uint8_t *q) {
    memset(p, 0, size);
    memset(q, 0, size);
    for (int disk = DISKS - 1; disk >= 0; disk--) {
        const uint8_t *strip = strips[disk];
        for (size_t i = 0; i < size; i++) {
            p[i] ^= strip[i];
            q[i] = doubled(q[i]) ^ strip[i];
        }
    }
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    static const uint8_t blank[STRIP];
    size_t written = 0;
    for (size_t at = 0; at + DISKS * STRIP <= n; at += DISKS * STRIP, written += 3 * STRIP) {
        const uint8_t *strips[DISKS];
        uint8_t *p = out + written, *q = p + STRIP, *rebuilt = q + STRIP, unused[STRIP];
        size_t size = STRIP - (in[at] & 15);
        unsigned lost = in[at + 1] % DISKS;
        for (int disk = 0; disk < DISKS; disk++) strips[disk] = in + at + disk * STRIP;
        parity(strips, size, p, q);
        strips[lost] = blank;
        parity(strips, size, unused, rebuilt);
        for (size_t i = 0; i < size; i++) {
            uint8_t difference = rebuilt[i] ^ q[i];
            rebuilt[i] = difference ? powers[logarithms[difference] + 255 - lost] : 0;
        }
    }
    return written;
}
