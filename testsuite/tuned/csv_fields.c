// Splits text into quoted or bare fields, and hashes words and adds up numbers.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct totals {
    uint32_t fields, lines, hash;
    int32_t sum;
};

static int is_space(char c) { return c == ' ' || c == '\t' || c == '\r'; }
static int is_digit(char c) { return c >= '0' && c <= '9'; }

static void take_field(struct totals *totals, const char *p, const char *end) {
    while (p < end && is_space(*p)) p++;
    if (p < end && is_digit(*p)) {
        uint16_t value = 0;
        while (p < end && is_digit(*p)) value = (uint16_t)(value * 10 + (*p++ - '0'));
        totals->sum += value;
    }
    for (; p < end; p++) {
        uint8_t c = (uint8_t)*p;
        if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
        totals->hash = (totals->hash ^ c) * 16777619u;
    }
    totals->fields++;
}

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    struct totals totals = {0, 0, 2166136261u, 0};
    const char *text = (const char *)in, *start = text;
    uint8_t quoted = 0;
    for (size_t i = 0; i < n; i++) {
        switch (text[i]) {
        case '"':
            quoted ^= 1;
            break;
        case '\n':
            totals.lines++;
            quoted = 0;
            // fall through
        case ',':
            if (quoted) break;
            take_field(&totals, start, text + i);
            start = text + i + 1;
            break;
        }
    }
    memcpy(out, &totals, sizeof totals);
    return sizeof totals;
}
