// Writes each line as a JSON string: measures it, and copies it whole if nothing needs an escape.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

static size_t escaped_length(const uint8_t *text, size_t length) {
    size_t total = length;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\') total += 1;
        else if (text[i] < 0x20) total += 5;
    }
    return total;
}

static uint8_t *escape(const uint8_t *text, size_t length, uint8_t *to) {
    while (length--) {
        uint8_t c = *text++;
        if (c < 0x20) {
            memcpy(to, "\\u00", 4);
            to[4] = (uint8_t)('0' + (c >> 4));
            to[5] = (uint8_t)"0123456789abcdef"[c & 15];
            to += 6;
            continue;
        }
        if (c == '"' || c == '\\') *to++ = '\\';
        *to++ = c;
    }
    return to;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    uint8_t *to = out;
    for (const uint8_t *line = in, *end = in + n; line < end;) {
        size_t length = 0;
        while (line + length < end && line[length] != '\n' && line[length] != '.') length++;
        *to++ = '"';
        if (escaped_length(line, length) == length) {
            for (size_t i = 0; i < length; i++) to[i] = line[i];
            to += length;
        } else {
            to = escape(line, length, to);
        }
        *to++ = '"';
        *to++ = ',';
        line += length + 1;
    }
    return (size_t)(to - out);
}
