// LZW with a hashed dictionary and codes of 9 to 12 bits, as in GIF.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { SLOTS = 5003, CLEAR = 256, LAST_CODE = 4095 };

static int32_t keys[SLOTS];
static uint16_t codes[SLOTS];

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

typedef struct {
    uint8_t *next;
    uint32_t pending;
    uint8_t count;
} Writer;

static void put(Writer *writer, uint16_t code, uint8_t width) {
    writer->pending |= (uint32_t)code << writer->count;
    for (writer->count += width; writer->count >= 8; writer->count -= 8) {
        *writer->next++ = (uint8_t)writer->pending;
        writer->pending >>= 8;
    }
}

static void forget(void) {
    for (int i = 0; i < SLOTS; i++) keys[i] = -1;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    Writer writer = {out, 0, 0};
    uint16_t prefix = in[0], unused = CLEAR + 2;
    uint8_t width = 9;
    forget();
    for (size_t i = 1; i < n; i++) {
        int32_t key = in[i] << 12 | prefix;
        int slot = in[i] << 4 ^ prefix, step = slot ? SLOTS - slot : 1;
        while (keys[slot] >= 0 && keys[slot] != key)
            if ((slot -= step) < 0) slot += SLOTS;
        if (keys[slot] == key) {
            prefix = codes[slot];
            continue;
        }
        put(&writer, prefix, width);
        prefix = in[i];
        if (unused <= LAST_CODE) {
            if (unused == 1 << width) width++;
            keys[slot] = key;
            codes[slot] = unused++;
        } else {
            put(&writer, CLEAR, width);
            forget();
            unused = CLEAR + 2;
            width = 9;
        }
    }
    put(&writer, prefix, width);
    put(&writer, 0, 7);
    return (size_t)(writer.next - out);
}
