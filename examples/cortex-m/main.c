/* Filters a square wave in fixed point and measures it in floating point, while a timer interrupts. */
#include <stdint.h>

#include "board.h"

enum { SAMPLES = 256, TAPS = 4 };

static int16_t taps[TAPS] = {12000, 14000, 14000, 12000};
static int16_t signal[SAMPLES];

static void print_number(const char *label, uint32_t number) {
    char text[12], *digit = text + sizeof text;
    *--digit = '\0';
    *--digit = '\n';
    do *--digit = '0' + number % 10;
    while (number /= 10);
    print(label);
    print(digit);
}

/* The clamp is one `ssat`. */
static int16_t filter(const int16_t *window) {
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++) sum += window[i] * taps[i];
    sum >>= 15;
    return sum < INT16_MIN ? INT16_MIN : sum > INT16_MAX ? INT16_MAX : sum;
}

int main(void) {
    for (int i = 0; i < SAMPLES; i++) signal[i] = i & 16 ? 25000 : -25000;

    uint32_t clipped = 0;
    float level = 0;
    for (int i = 0; i + TAPS <= SAMPLES; i++) {
        int16_t out = filter(signal + i);
        clipped += out == INT16_MAX || out == INT16_MIN;
        level += (__builtin_fabsf(out) - level) / 64;
    }
    print_number("clipped samples: ", clipped);
    print_number("level: ", (uint32_t)level / 100 * 100);

    while (ticks < 3) {}
    print("timer: running\n");
    return 0;
}
