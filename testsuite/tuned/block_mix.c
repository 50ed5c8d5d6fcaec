// An add-rotate-xor permutation over sixteen words, used as a stream cipher.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t rotate(uint32_t x, int by) { return x << by | x >> (32 - by); }

static void quarter(uint32_t *x, int a, int b, int c, int d) {
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12);
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7);
}

static void keystream(const uint32_t *state, uint8_t *bytes) {
    uint32_t x[16];
    memcpy(x, state, sizeof x);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 4; i++) quarter(x, i, 4 + i, 8 + i, 12 + i);
        for (int i = 0; i < 4; i++) quarter(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (int i = 0; i < 16; i++)
        for (int byte = 0; byte < 4; byte++) bytes[4 * i + byte] = (uint8_t)((x[i] + state[i]) >> 8 * byte);
}

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    uint32_t state[16];
    uint8_t key[64];
    memcpy(state, in, sizeof state);
    for (size_t at = 0; at + sizeof key <= n; at += sizeof key, state[12]++) {
        keystream(state, key);
        for (size_t i = 0; i < sizeof key; i++) out[at + i] = in[at + i] ^ key[i];
    }
    return n;
}
