// Encodes the input as base64, and decodes it again through a reverse table.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static int8_t reverse[256];

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
    memset(reverse, -1, sizeof reverse);
    for (int i = 0; i < 64; i++) reverse[(uint8_t)alphabet[i]] = (int8_t)i;
}

static size_t encode(const uint8_t *in, size_t n, char *text) {
    size_t length = 0;
    for (size_t i = 0; i + 3 <= n; i += 3) {
        uint32_t group = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        for (int shift = 18; shift >= 0; shift -= 6) text[length++] = alphabet[group >> shift & 63];
    }
    return length;
}

static size_t decode(const char *text, size_t length, uint8_t *out) {
    uint16_t pending = 0;
    uint8_t bits = 0;
    size_t n = 0;
    for (size_t i = 0; i < length; i++) {
        int8_t digit = reverse[(uint8_t)text[i]];
        if (digit < 0) break;
        pending = (uint16_t)(pending << 6 | digit);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            out[n++] = (uint8_t)(pending >> bits);
        }
    }
    return n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    size_t length = encode(in, n, (char *)out);
    return length + decode((char *)out, length, out + length);
}
