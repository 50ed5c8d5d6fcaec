// Loops that are replaced, unrolled or given new counters, at every count near the edges of those rewrites. Each is
// checked against the same loop on a volatile counter, which no pass touches.
#include <stdint.h>
#include <string.h>

#define KEEP __attribute__((noinline))
#define BOTH(result, name, parameters, ...)                                                                            \
    KEEP static result name parameters { typedef int counter; __VA_ARGS__ }                                           \
    KEEP static result name##_plain parameters { typedef volatile int counter; __VA_ARGS__ }

BOTH(uint32_t, crc_reflected, (uint32_t crc), for (counter i = 0; i < 8; i++) crc = crc & 1 ? crc >> 1 ^ 0xa001 : crc >> 1; return crc;)
BOTH(uint16_t, crc_with_data, (uint16_t crc, uint8_t data),
     for (counter i = 0; i < 8; i++, data <<= 1) crc = (crc >> 15 ^ data >> 7) ? crc << 1 ^ 0x1021 : crc << 1;
     return crc;)
BOTH(uint8_t, crc_nibble, (uint8_t crc), for (counter i = 0; i < 4; i++) crc = crc & 0x80 ? crc << 1 ^ 0x31 : crc << 1; return crc;)
BOTH(int, fill_down, (int16_t *p, int from, int to), counter i = from; for (; i >= to; i--) p[i] = -1; return i;)
BOTH(int, strided, (int16_t *p, int from, int to), counter i = from; for (; i <= to; i += 4) p[i] += p[i + 1] + i; return i;)
BOTH(int, running, (int16_t *p, int from, int to), counter i = from; do p[i + 1] ^= p[i]; while (++i < to); return i;)
BOTH(int, search, (int16_t *p, int from, int to), counter i = from; while (i < to && p[i] != p[i + 7]) i++; return i;)
BOTH(int, switched, (int16_t *p, int from, int to), for (counter i = from; i < to; i++) { if (from & 1) p[i] = 3; else p[i + 2]++; } return 0;)

int main(void) {
    for (uint32_t x = 0, i = 0; i < 2000; i++, x = x * 1664525 + 1013904223) {
        if (crc_reflected(x) != crc_reflected_plain(x) || crc_nibble(x >> 9) != crc_nibble_plain(x >> 9)) return 1;
        if (crc_with_data(x >> 3, x >> 24) != crc_with_data_plain(x >> 3, x >> 24)) return 2;
    }
    int (*const loops[][2])(int16_t *, int, int) = {
        {fill_down, fill_down_plain}, {strided, strided_plain},   {running, running_plain},
        {search, search_plain},       {switched, switched_plain},
    };
    for (int which = 0; which < 5; which++)
        for (int from = -20; from <= 20; from++)
            for (int to = -20; to <= 20; to++) {
                int16_t data[2][64];
                for (int i = 0; i < 64; i++) data[0][i] = data[1][i] = i * i % 23;
                if (loops[which][0](data[0] + 24, from, to) != loops[which][1](data[1] + 24, from, to)) return 10 + which;
                if (memcmp(data[0], data[1], sizeof data[0])) return 20 + which;
            }
    return 0;
}
