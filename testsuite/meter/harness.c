/* Runs one benchmark on generated input and prints a digest of its output.
 * getppid() marks both ends of the measured region for plugin.c. Usage: PROGRAM [SEED] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void bench_prepare(const uint8_t *in, size_t n);
size_t bench_run(const uint8_t *in, size_t n, uint8_t *out);

enum { N = 32768, TEXT = N / 4 * 3, WORDS = 400 };
static _Alignas(16) uint8_t in[N + 64], out[8 * N];
static uint64_t state;

static uint32_t below(uint32_t bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % bound;
}

/* Small results are the most likely, as with letters and words in prose. */
static uint32_t skewed(uint32_t bound) { return below(below(bound) + 1); }

static void fill_text(void) {
    static const char letters[] = "etaoinshrdlcumwfgypbvkjxqz";
    static const char *const gaps[] = {" ", " ", " ", " ", " ", " ", ", ", ". ", ",", "\n", "\"", ": "};
    static const char *const wide[] = {"\xc3\xa9", "\xe2\x82\xac", "\xf0\x9f\x99\x82"};
    static char words[WORDS][12];
    for (int w = 0; w < WORDS; w++)
        for (uint32_t i = 0, len = 2 + below(8); i < len; i++) words[w][i] = letters[skewed(26)];
    for (size_t at = 0; at < TEXT;) {
        char piece[96];
        uint32_t kind = below(100);
        const char *gap = gaps[below(12)];
        int len;
        if (kind < 7) len = sprintf(piece, "%u%s", (unsigned)skewed(100000), gap);
        else if (kind < 9) len = sprintf(piece, "%s", wide[below(3)]);
        else if (kind < 14 && at > 200) {
            len = 8 + (int)skewed(60);
            memcpy(piece, in + below((uint32_t)at - 80), (size_t)len);
        } else len = sprintf(piece, "%s%s", words[skewed(skewed(WORDS) + 1)], gap);
        memcpy(in + at, piece, (size_t)len);
        at += (size_t)len;
    }
}

static void fill_binary(void) {
    int sample = 0, slope = 0;
    for (size_t at = TEXT; at < N;) {
        uint32_t kind = below(4), byte = below(256);
        for (uint32_t left = 8 + below(120); left && at < N; left--, at += 2) {
            slope += (int)below(129) - 64 - slope / 16 - sample / 256;
            sample += slope;
            uint32_t pair = kind < 2 ? (uint32_t)sample : kind == 2 ? byte * 257 : below(65536);
            in[at] = (uint8_t)pair;
            in[at + 1] = (uint8_t)(pair >> 8);
        }
    }
}

int main(int argc, char **argv) {
    state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    fill_text();
    fill_binary();
    bench_prepare(in, N);
    getppid();
    size_t written = bench_run(in, N, out);
    getppid();
    if (written < 4 || written > sizeof out) return 1;
    uint64_t hash = 14695981039346656037u;
    for (size_t i = 0; i < written; i++) hash = (hash ^ out[i]) * 1099511628211u;
    printf("%lu %016llx\n", (unsigned long)written, (unsigned long long)hash);
    return 0;
}
